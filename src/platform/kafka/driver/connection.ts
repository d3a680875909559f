import kafkajs, { type Kafka, type Producer, type ProducerConfig, type SASLOptions } from 'kafkajs';
import { messageOf } from '../../runtime/errors.js';
import type { Log } from '../../runtime/log.js';
import { repairKafkajs } from './repairs/apply.js';
import { CLIENT_ID } from './repairs/connections.js';
import type { Security } from './security.js';

/** The controller takes 9 seconds to notice a frozen broker, so after this a retry finds its new leaders. */
const REQUEST_TIMEOUT_MS = 12_000;

export interface KafkaConnection extends Security {
  brokers: string[];
  log: Log;
}

/**
 * Each client needs its own `Kafka` object. A producer's `sendOffsets` updates an offset cache that it shares
 * with consumers, even if the transaction aborts. Retries here are few and quick, because callers retry
 * through long outages themselves.
 */
export function newKafka({ brokers, ssl, sasl, log }: KafkaConnection): Kafka {
  repairKafkajs();
  return new kafkajs.Kafka({
    clientId: CLIENT_ID,
    brokers,
    ssl,
    sasl: sasl as SASLOptions | undefined,
    connectionTimeout: 5000,
    // The default of 10 seconds would authenticate again before every request, if a token has less than that left.
    reauthenticationThreshold: 2000,
    requestTimeout: REQUEST_TIMEOUT_MS,
    // Every option is given, since NODE_ENV=test changes the defaults.
    retry: { initialRetryTime: 10, maxRetryTime: 500, factor: 0.2, multiplier: 2, retries: 6 },
    logLevel: log.isLevelEnabled('debug') ? kafkajs.logLevel.WARN : kafkajs.logLevel.NOTHING,
    logCreator:
      () =>
      ({ namespace, log: entry }) =>
        log.debug({ namespace, error: entry.error as unknown }, `kafkajs: ${entry.message}`),
  });
}

export function newProducer(connection: KafkaConnection, config: ProducerConfig = {}): Producer {
  return newKafka(connection).producer({
    allowAutoTopicCreation: false,
    createPartitioner: kafkajs.Partitioners.DefaultPartitioner,
    ...config,
  });
}

/** kafkajs wraps an error once for each layer of retries. */
export function rootCause(error: unknown): unknown {
  if (error instanceof Error && 'errors' in error && Array.isArray(error.errors))
    return rootCause(error.errors[0]);
  return error instanceof Error && error.cause ? rootCause(error.cause) : error;
}

/** The broker's name for an error, such as `CONCURRENT_TRANSACTIONS`. */
export function errorType(error: unknown): string | undefined {
  const cause = rootCause(error);
  return cause instanceof Error && 'type' in cause ? String(cause.type) : undefined;
}

export function kafkaFailure({ brokers, sasl }: KafkaConnection, error: unknown): Error {
  // kafkajs does not notice that a token was refused, so the broker's next answer is the first sign of it.
  const tokenWasRefused = sasl?.mechanism === 'oauthbearer' && errorType(error) === 'ILLEGAL_SASL_STATE';
  const why = tokenWasRefused
    ? 'SASL OAUTHBEARER authentication failed: the broker refused the token. Check its scope and audience.'
    : messageOf(rootCause(error));
  return new Error(`Kafka at ${brokers.join(',')}: ${why}`, { cause: error });
}

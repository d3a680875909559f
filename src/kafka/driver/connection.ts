import kafkajs, { type Kafka, type Producer, type ProducerConfig, type SASLOptions } from 'kafkajs';
import { messageOf } from '../../runtime/errors.js';
import type { Log } from '../../runtime/log.js';
import { registerCodecs } from './codecs.js';
import { repairKafkajs } from './kafkajs-repairs.js';
import type { Security } from './security.js';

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
  registerCodecs();
  return new kafkajs.Kafka({
    clientId: 'afterthought',
    brokers,
    ssl,
    sasl: sasl as SASLOptions | undefined,
    connectionTimeout: 5000,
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

export function kafkaFailure({ brokers }: KafkaConnection, error: unknown): Error {
  return new Error(`Kafka at ${brokers.join(',')}: ${messageOf(rootCause(error))}`, { cause: error });
}

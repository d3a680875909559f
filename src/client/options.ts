import type { KafkaConnection } from '../platform/kafka/driver/connection.js';
import { securityOf, type Security } from '../platform/kafka/driver/security.js';
import { createLog } from '../platform/runtime/log.js';
import { DEFAULT_TOPIC_PREFIX, TOPIC_KEYS, TOPICS, type Naming, type TopicNames } from '../topology.js';

/** Omitted options are read from the environment, under the same names as the service's settings. */
export interface KafkaOptions extends Security {
  /** Default: `KAFKA_BROKERS`. */
  brokers?: string[];
  /** Default: `TOPIC_PREFIX`, else `ai`. */
  topicPrefix?: string;
  /** Full topic names, which override those built from the prefix. */
  topics?: {
    interactions?: string;
    reflections?: string;
    weeklyMetrics?: string;
    feedback?: string;
    sessions?: string;
  };
  /** For results in Avro. Default: `SCHEMA_REGISTRY_URL`. */
  schemaRegistryUrl?: string;
  /** Called with errors that happen in the background, such as those that the client is retrying, and for a tag that is left out. */
  onError?: (error: Error) => void;
}

export function connectionOf({ brokers, ssl, sasl }: KafkaOptions): KafkaConnection {
  const { KAFKA_BROKERS = '', KAFKA_SSL = '', ...rest } = process.env;
  const addresses =
    brokers ??
    KAFKA_BROKERS.split(',')
      .map((address) => address.trim())
      .filter(Boolean);
  if (addresses.length === 0) throw new Error('No brokers were given, and KAFKA_BROKERS is not set.');
  const security = securityOf({ ...rest, KAFKA_SSL: /^(true|1|yes|on)$/i.test(KAFKA_SSL) });
  return {
    brokers: addresses,
    ssl: ssl ?? security.ssl,
    sasl: sasl ?? security.sasl,
    log: createLog('silent'),
  };
}

export function namingOf({ topicPrefix, topics = {} }: KafkaOptions): Naming {
  const naming: Naming = { TOPIC_PREFIX: topicPrefix ?? (process.env.TOPIC_PREFIX || DEFAULT_TOPIC_PREFIX) };
  const given: Partial<TopicNames> = topics;
  for (const topic of TOPIC_KEYS) {
    const { setting } = TOPICS[topic];
    naming[setting] = given[topic] ?? ((topicPrefix === undefined && process.env[setting]) || undefined);
  }
  return naming;
}

/** Calls an application's callback asynchronously and ignores its errors, so it cannot break the client. */
export function notify<T>(callback: ((value: T) => unknown) | undefined, value: T): void {
  Promise.resolve(value)
    .then(callback)
    .catch(() => undefined);
}

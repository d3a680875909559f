import type { BatchOptions } from '../kafka/group/batch-consumer.js';
import type { Settings } from '../settings/settings.js';
import { subscriptionOf } from '../topology.js';

/** Inserts are batched, because each one creates a part that ClickHouse has to merge. */
const INSERT_INTERVAL_MS = 500;

/** The options of a group that fills one store. A new store is filled from the start of the topic. */
export function intoStore(
  settings: Settings,
  group: 'record' | 'feedback',
  storeId: string,
): Omit<BatchOptions, 'deliver'> {
  const source = subscriptionOf(settings, group);
  const refusal =
    `Group ${source.groupId} already records into another store, and two stores would each get only part of the results. ` +
    'Replicas need one shared CLICKHOUSE_URL.';
  return {
    ...source,
    sessionTimeoutMs: settings.KAFKA_SESSION_TIMEOUT_MS,
    intervalMs: INSERT_INTERVAL_MS,
    destination: `store:${storeId}`,
    exclusive: { name: `store:${storeId}`, refusal },
  };
}

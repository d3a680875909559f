import type { Cluster } from '../platform/kafka/driver/cluster.js';
import {
  commitStartingOffsets,
  type TransactionalOptions,
} from '../platform/kafka/exactly-once/transactional-consumer.js';
import type { Settings } from '../platform/settings/settings.js';
import { transactionalId, type GroupSubscription } from '../topology.js';

/** The options that Split, Reflect and `redrive` all give to the exactly-once consumer. */
export function transactionalOptionsOf(
  settings: Settings,
  source: GroupSubscription,
): Omit<TransactionalOptions, 'handle' | 'prepareOutputs' | 'concurrency'> {
  return {
    ...source,
    transactionalId: (partition) => transactionalId(source, partition),
    commitIntervalMs: settings.COMMIT_INTERVAL_MS,
    sessionTimeoutMs: settings.KAFKA_SESSION_TIMEOUT_MS,
    drainTimeoutMs: settings.DRAIN_TIMEOUT_MS,
  };
}

/** Gives a group that has never committed the offsets that START_FROM asks for. */
export async function applyStartFrom(
  cluster: Cluster,
  { START_FROM }: Settings,
  source: GroupSubscription,
): Promise<void> {
  if (START_FROM !== 'earliest')
    await commitStartingOffsets(cluster, source, transactionalId(source, 'start'), START_FROM);
}

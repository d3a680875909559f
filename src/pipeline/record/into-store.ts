import { isPlausibleTime } from '../../contract/time.js';
import type { BatchOptions, OwnPositions } from '../../platform/kafka/group/batch-consumer.js';
import type { Store } from '../../platform/store/store.js';
import { subscriptionOf } from '../../topology.js';
import type { StageContext } from '../context.js';
import { readPositions, type StoredPosition } from '../watermark.js';

/** Inserts are batched, because each one creates a part that ClickHouse has to merge. */
const INSERT_INTERVAL_MS = 500;

export interface Destination {
  store: Store;
  storeId: string;
  /** How many damaged parts the store had found when reading began. */
  damagedParts: number;
}

/**
 * The options of a group that fills one store. A new store is filled from the start of the topic. `eventTimes` has
 * the time that each partition's events have reached, which is stored with its position.
 */
export function intoStore(
  context: StageContext,
  group: 'record' | 'feedback',
  destination: Destination,
  eventTimes = new Map<number, string | null>(),
): Omit<BatchOptions, 'deliver'> {
  const source = subscriptionOf(context.settings, group);
  const refusal =
    `Group ${source.groupId} already records into another store, and two stores would each get only part of the results. ` +
    'Replicas need one shared CLICKHOUSE_URL.';
  return {
    ...source,
    sessionTimeoutMs: context.settings.KAFKA_SESSION_TIMEOUT_MS,
    intervalMs: INSERT_INTERVAL_MS,
    destination: `store:${destination.storeId}`,
    ownPositions: positionsIn(destination, source.topic, context, eventTimes),
    exclusive: { name: `store:${destination.storeId}`, refusal },
  };
}

function positionsIn(
  { store, damagedParts }: Destination,
  topic: string,
  { cluster }: StageContext,
  eventTimes: Map<number, string | null>,
): OwnPositions {
  const lastRecordTimes = new Map<number, StoredPosition['last_record_at']>();
  return {
    async read(partition) {
      const stored = (await readPositions(store, topic)).get(partition);
      lastRecordTimes.set(partition, stored?.last_record_at ?? null);
      eventTimes.set(partition, stored?.event_time ?? null);
      if (stored) return { offset: stored.offset, leaderEpoch: stored.leader_epoch };
      return damagedParts > 0 ? 'start' : undefined;
    },
    async write(progress) {
      for (const { partition } of progress.filter(({ missedRecords }) => missedRecords)) {
        const until = new Date(await cluster.oldestTime({ topic, partition })).toISOString();
        await store.insert('missed_records', [{ topic, since: lastRecordTimes.get(partition), until }]);
      }
      const rows = progress.map(({ partition, offset, leaderEpoch, lastRecordAt }) => ({
        topic,
        partition,
        offset,
        leader_epoch: leaderEpoch,
        last_record_at: isPlausibleTime(lastRecordAt ?? 0, Date.now())
          ? new Date(lastRecordAt ?? 0).toISOString()
          : (lastRecordTimes.get(partition) ?? null),
        event_time: eventTimes.get(partition),
        damaged_parts: damagedParts,
      }));
      await store.insert('read_positions', rows);
      for (const { partition, last_record_at } of rows) lastRecordTimes.set(partition, last_record_at);
    },
  };
}

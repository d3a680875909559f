import type { Cluster, OffsetRange } from '../platform/kafka/driver/cluster.js';
import { errorType } from '../platform/kafka/driver/connection.js';
import type { Store } from '../platform/store/store.js';
import { groupsOnWayToStore, groupsWithLag, subscriptionOf, type Group, type Naming } from '../topology.js';
import type { StageContext } from './context.js';

export interface StoredPosition {
  partition: number;
  offset: number;
  leader_epoch: number;
  last_record_at: string | null;
  /** The time that the partition's stored events have reached. */
  event_time: string | null;
}

/** How far the store has read each partition. A position from before the store found damage no longer counts. */
export async function readPositions(store: Store, topic: string): Promise<Map<number, StoredPosition>> {
  const rows = await store.rows<StoredPosition>(
    `SELECT partition, offset, leader_epoch, last_record_at, event_time FROM read_positions FINAL
     WHERE topic = {topic:String} AND damaged_parts >= (SELECT count() FROM damaged_parts FINAL)`,
    { topic },
  );
  return new Map(rows.map((row) => [row.partition, row]));
}

/** Tells when everything that is now in a topic has passed through `groups`, the last of which fills the store. */
export class Watermark {
  readonly #ends = new Map<Group, Map<number, OffsetRange>>();

  constructor(
    private readonly context: Pick<StageContext, 'cluster' | 'settings'>,
    private readonly store: Store,
    private readonly groups: readonly Group[] = groupsOnWayToStore(context.settings),
  ) {}

  /** The first call records the first topic's end offsets. A later topic's are recorded once the group before is done. */
  async passed(): Promise<boolean> {
    const { cluster, settings } = this.context;
    for (const group of this.groups) {
      const { groupId, topic } = subscriptionOf(settings, group);
      if (group === 'traces' && !(await hasTopic(cluster, settings, group))) continue;
      const ends = this.#ends.get(group) ?? (await cluster.offsetRanges(topic));
      this.#ends.set(group, ends);
      if ((await cluster.lag(groupId, topic, ends)) > 0) return false;
      if (group !== this.groups.at(-1)) continue;
      // After a rebuild or a restore, the group shows no lag at first, because it had reached further with another store.
      const stored = await readPositions(this.store, topic);
      for (const [partition, { low, high }] of ends)
        if (low < high && (stored.get(partition)?.offset ?? 0) < high) return false;
    }
    return true;
  }
}

export interface GroupLag {
  role: Group;
  group: string;
  topic: string;
  /** Null while the topic does not exist. */
  lag: number | null;
}

export async function lagOf(cluster: Cluster, naming: Naming, role: Group): Promise<GroupLag> {
  const { groupId: group, topic } = subscriptionOf(naming, role);
  const lag = (await hasTopic(cluster, naming, role)) ? await cluster.lag(group, topic) : null;
  return { role, group, topic, lag };
}

/** The lag of each group that has work, which that for traces has only once a span has come. */
export async function allLags(cluster: Cluster, naming: Naming): Promise<GroupLag[]> {
  const lags = await Promise.all(groupsWithLag(naming).map((role) => lagOf(cluster, naming, role)));
  return lags.filter(({ role, lag }) => role !== 'traces' || lag !== null);
}

/** The spans topic exists only once a span has come, and a locked-down cluster may refuse to say whether it does. */
export async function hasTopic(cluster: Cluster, naming: Naming, group: Group): Promise<boolean> {
  try {
    return (await cluster.partitionCount(subscriptionOf(naming, group).topic)) > 0;
  } catch (error) {
    if (group === 'traces' && errorType(error) === 'TOPIC_AUTHORIZATION_FAILED') return false;
    throw error;
  }
}

// The clock in event time, which says up to when the store has every event.
import type { Store } from '../platform/store/store.js';
import { groupsOnWayToStore, subscriptionOf } from '../topology.js';
import type { StageContext } from './context.js';
import type { SubjectWait } from './subject-progress.js';
import { hasTopic, readPositions } from './watermark.js';

/** Until nothing has arrived for this long, old events may be a replay that has more to come. */
const QUIET_MS = 10 * 60_000;

export interface EventClock {
  /** In epoch milliseconds. It is 0 while a partition with lag has stored nothing yet. */
  time: number;
  hasLag: boolean;
  subjects?: SubjectWait;
}

/**
 * A partition with lag holds the clock at the time that its stored events have reached, and one without lag holds
 * nothing. An event's result goes to the partition with the same number, so the two topics are read as one.
 */
export async function readEventClock(
  { cluster, settings }: Pick<StageContext, 'cluster' | 'settings'>,
  store: Store,
  now = Date.now(),
): Promise<EventClock> {
  // The topics are read in the order of the flow, so that a record which moves on meanwhile is still seen.
  const behind = new Set<number>();
  let isSplitting = false;
  for (const group of groupsOnWayToStore(settings).slice(0, -1)) {
    const { groupId, topic } = subscriptionOf(settings, group);
    for (const { partition, lag } of (await hasTopic(cluster, settings, group))
      ? await cluster.progress(groupId, topic)
      : [])
      if (lag > 0 && group !== 'reflect') isSplitting = true;
      else if (lag > 0) behind.add(partition);
  }
  const { topic } = subscriptionOf(settings, 'record');
  const ends = (await cluster.partitionCount(topic)) > 0 ? await cluster.offsetRanges(topic) : [];
  const stored = await readPositions(store, topic);
  for (const [partition, { low, high }] of ends)
    if (Math.max(low, stored.get(partition)?.offset ?? 0) < high) behind.add(partition);

  const timeOf = (text?: string | null): number => (text ? Date.parse(text) : 0);
  if (behind.size > 0)
    return {
      time: Math.min(now, ...[...behind].map((partition) => timeOf(stored.get(partition)?.event_time))),
      hasLag: true,
    };
  const isQuiet =
    !isSplitting &&
    [...stored.values()].every(({ last_record_at }) => timeOf(last_record_at) < now - QUIET_MS);
  return { time: isQuiet ? now : await newestEventTime(store, now), hasLag: isSplitting };
}

/** The start of the latest pane with events, or 0. An event that is dated in the future does not count. */
export async function newestEventTime(store: Store, now = Date.now()): Promise<number> {
  const { time } = await store.row<{ time: number }>(
    'SELECT 900000 * max(pane) AS time FROM panes WHERE 900000 * pane <= {now:Int64}',
    { now },
  );
  return time;
}

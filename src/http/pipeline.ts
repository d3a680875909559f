import { headerText } from '../kafka/driver/records.js';
import { scanTopic } from '../kafka/group/scan.js';
import type { StageContext } from '../stage/context.js';
import { lagOf } from '../stage/lag.js';
import { groupsWithLag, subscriptionOf, temporaryGroupId } from '../topology.js';
import type { Pipeline } from './dashboard/responses.js';

const MAX_OFFSETS_SCANNED = 6000;

/**
 * Reads the lag, and counts dead letters that are not yet redriven. Only the latest few thousand are read.
 */
export async function readPipeline({ settings, cluster, runtime }: StageContext): Promise<Pipeline> {
  const groups = await Promise.all(groupsWithLag(settings).map((role) => lagOf(cluster, settings, role)));
  const { groupId, topic } = subscriptionOf(settings, 'redrive');
  const ranges = [...((await cluster.partitionCount(topic)) > 0 ? await cluster.offsetRanges(topic) : [])];
  const redriven = await cluster.committed(groupId, topic);
  const waiting = ranges.map(([partition, { low, high }]) => ({
    partition,
    high,
    low: Math.max(low, redriven.get(partition)?.offset ?? 0),
  }));
  const each = Math.ceil(MAX_OFFSETS_SCANNED / ranges.length);

  const counts = new Map<string, number>();
  if (waiting.some(({ low, high }) => low < high)) {
    await scanTopic(cluster, {
      groupId: temporaryGroupId(settings, 'scan'),
      topic,
      from: () =>
        Promise.resolve(
          new Map(waiting.map(({ partition, low, high }) => [partition, Math.max(low, high - each)])),
        ),
      follow(record) {
        const reason = headerText(record, 'reason') ?? 'unknown';
        counts.set(reason, (counts.get(reason) ?? 0) + 1);
      },
    });
  }
  return {
    groups,
    dead_letters: [...counts].map(([reason, count]) => ({ reason, count })).sort((a, b) => b.count - a.count),
    dead_letters_partial: waiting.some(({ low, high }) => high - low > each),
    notices: runtime.health.notices().map(({ message }) => message),
    problems: runtime.health.problems().map(({ message }) => message),
  };
}

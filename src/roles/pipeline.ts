import type { Pipeline } from '../http/dashboard-routes.js';
import { headerText } from '../kafka/records.js';
import { scanTopic } from '../kafka/scan.js';
import { groupId, topicNames } from '../settings/names.js';
import { lagOf, STAGES } from './readiness.js';
import type { RoleContext } from './role.js';

const MAX_OFFSETS_SCANNED = 6000;

/** Lag, and the dead letters that no redrive has taken. They are counted from their topic, the latest few thousand at most. */
export async function readPipeline({ settings, cluster, runtime }: RoleContext): Promise<Pipeline> {
  const groups = await Promise.all(STAGES.map((stage) => lagOf(cluster, settings, stage)));
  const topic = topicNames(settings).deadLetters;
  const extents = [...((await cluster.partitionCount(topic)) > 0 ? await cluster.extents(topic) : [])];
  const redriven = await cluster.committed(groupId(settings, 'redrive'), topic);
  const waiting = extents.map(([partition, { low, high }]) => ({
    partition,
    high,
    low: Math.max(low, redriven.get(partition)?.offset ?? 0),
  }));
  const each = Math.ceil(MAX_OFFSETS_SCANNED / extents.length);

  const counts = new Map<string, number>();
  if (waiting.some(({ low, high }) => low < high)) {
    await scanTopic(cluster, groupId(settings, 'scan'), {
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
    problems: runtime.health.problems().map(({ message }) => message),
  };
}

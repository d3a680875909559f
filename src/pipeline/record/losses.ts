// What the store lacks, and what a rebuild from the topics would lack.
import { z } from 'zod';
import type { Cluster } from '../../platform/kafka/driver/cluster.js';
import { readQuery } from '../../platform/store/sql.js';
import type { Store } from '../../platform/store/store.js';
import { topicNames, type Naming } from '../../topology.js';

const LOST_RESULTS = readQuery('pipeline/record/lost-results');
const REBUILD_LOSSES = readQuery('pipeline/record/rebuild-losses');

const RECENT = 'noticed_at > now() - INTERVAL 30 DAY';

/** Notices, by their names, of the records that were missed and the parts that were damaged in the last 30 days. */
export async function describeLosses(store: Store): Promise<Map<string, string>> {
  const notices = new Map<string, string>();
  const missed = await store.rows<{ topic: string; first: string | null; last: string }>(
    `SELECT topic, if(count(since) = count(), min(since), NULL) AS first, max(until) AS last
     FROM missed_records WHERE ${RECENT} GROUP BY topic`,
  );
  for (const { topic, first, last } of missed) {
    const times = first ? `between ${first} and ${last}` : `before ${last}`;
    notices.set(
      `missed records of ${topic}`,
      `The store lacks records that were written to ${topic} ${times}. The topic had deleted them before this store read them.`,
    );
  }

  const { tables, day } = await store.row<{ tables: string[]; day: string }>(
    `SELECT arraySort(groupUniqArray(table)) AS tables, toDate(max(noticed_at)) AS day FROM damaged_parts WHERE ${RECENT}`,
  );
  if (tables.length === 0) return notices;
  const lost = await store.row<{ results: number; first: string; last: string }>(LOST_RESULTS);
  const outcome = [
    `On ${day}, the store had damaged files in ${tables.join(', ')}. What the topics still hold is read again.`,
    lost.results > 0
      ? `Results that are still missing: ${lost.results}, for events from ${lost.first} to ${lost.last}.`
      : 'No result is known to be missing.',
    tables.some((table) => table !== 'reflection_rows') &&
      'Other rows may be lost, if they are older than the topics.',
    'A backup may have what is missing.',
  ];
  return notices.set('damaged store', outcome.filter(Boolean).join(' '));
}

const countsSchema = z.object({ results: z.int(), ratings: z.int(), rulings: z.int() });
type Counts = z.infer<typeof countsSchema>;

export const reachSchema = z
  .object({
    retention_days: z.number().nullable().describe('Of the results topic. Null if it has no time limit.'),
    complete_since: z
      .string()
      .nullable()
      .describe('Results from before this time would be missing. Null if the topic has deleted none.'),
    lost: countsSchema.describe('What never went through Kafka, or has expired there.'),
    unknown: countsSchema.describe('What was stored before the store kept track of that.'),
  })
  .describe('How much of the store a rebuild from the topics would bring back.');
type RebuildReach = z.infer<typeof reachSchema>;

export async function rebuildReach(cluster: Cluster, naming: Naming, store: Store): Promise<RebuildReach> {
  const { reflections, feedback } = topicNames(naming);
  // A topic that does not exist holds nothing that was written before now.
  const completeSince = async (topic: string): Promise<number | undefined> =>
    (await cluster.partitionCount(topic)) > 0 ? cluster.completeSince(topic) : Date.now();
  const [since, feedbackSince] = [await completeSince(reflections), await completeSince(feedback)];
  const exists = (await cluster.partitionCount(reflections)) > 0;
  const retentionMs = exists ? Number(await cluster.topicConfig(reflections, 'retention.ms')) : -1;
  const rows = await store.rows<{ kind: keyof Counts; lost: number; unknown: number }>(REBUILD_LOSSES, {
    since: since ?? 1,
    feedbackSince: feedbackSince ?? 1,
  });
  const counts = (column: 'lost' | 'unknown'): Counts => ({
    ...{ results: 0, ratings: 0, rulings: 0 },
    ...Object.fromEntries(rows.map((row) => [row.kind, row[column]])),
  });
  return {
    retention_days: retentionMs >= 0 ? +(retentionMs / 86_400_000).toFixed(2) : null,
    complete_since: since === undefined || !exists ? null : new Date(since).toISOString(),
    lost: counts('lost'),
    unknown: counts('unknown'),
  };
}

export function describeReach(
  { retention_days, complete_since, lost, unknown }: RebuildReach,
  topic: string,
): string {
  const listed = (counts: Counts): string =>
    new Intl.ListFormat('en').format(
      Object.entries(counts).flatMap(([noun, amount]) =>
        amount > 0 ? `${amount} ${amount === 1 ? noun.slice(0, -1) : noun}` : [],
      ),
    );
  const [certain, possible] = [listed(lost), listed(unknown)];
  return [
    certain && `A rebuilt store would lose ${certain}, which never went through Kafka or expired there.`,
    possible &&
      `A rebuilt store may lose ${possible} from an earlier release, which did not note what came from a file.`,
    certain || possible
      ? 'To keep them, use `afterthought backup`.'
      : 'A rebuilt store would get back every result, rating and ruling.',
    retention_days !== null && `${topic} keeps results for ${retention_days} days.`,
    complete_since && `It holds only those written since ${complete_since}.`,
  ]
    .filter(Boolean)
    .join(' ');
}

import { createHash } from 'node:crypto';
import type { Result } from '../events/result.js';
import type { Calendar } from '../events/week.js';
import { refreshWeeks, weekStates } from '../metrics/refresh.js';
import { asJsonLists, markWeeksChanged, storeResults } from '../store/reflections.js';
import type { Store } from '../store/store.js';
import { wordInsights } from './wording.js';

export function userHash(userId: string): string {
  return createHash('sha256').update(userId).digest('hex');
}

/** Stores the results of all users but the forgotten. */
export async function storeUnlessErased(
  store: Store,
  calendar: Calendar,
  results: readonly Result[],
): Promise<Result[]> {
  const hashes = new Map(
    [...new Set(results.map(({ user_id }) => user_id))].map((user) => [user, userHash(user)]),
  );
  const before = await erasedAmong(store, hashes.values());
  const kept = results.filter(({ user_id }) => !before.has(hashes.get(user_id) ?? ''));
  await storeResults(store, calendar, kept);
  // An erasure that began during the insert may have missed it.
  for (const hash of await erasedAmong(store, hashes.values()))
    if (!before.has(hash)) await erase(store, hash);
  return kept;
}

async function erasedAmong(store: Store, hashes: Iterable<string>): Promise<Set<string>> {
  const erased = new Set<string>();
  if ((await store.rows('SELECT 1 FROM erasures LIMIT 1')).length === 0) return erased;
  for (const list of asJsonLists(hashes)) {
    const rows = await store.rows<{ user_hash: string }>(
      "SELECT user_hash FROM erasures WHERE user_hash IN (SELECT arrayJoin(JSONExtract({list:String}, 'Array(String)')))",
      { list },
    );
    for (const { user_hash } of rows) erased.add(user_hash);
  }
  return erased;
}

export async function finishedErasures(store: Store): Promise<Set<string>> {
  const rows = await store.rows<{ user_hash: string }>('SELECT user_hash FROM erasures WHERE done');
  return new Set(rows.map(({ user_hash }) => user_hash));
}

/** Removes a user from every table and from disk, and corrects the weekly figures. Returns how many reflections went. */
export async function erase(store: Store, hash: string): Promise<number> {
  const theirs = (column = 'user_id'): string => `SHA256(${column}) = unhex({hash:String})`;
  const their = { hash };
  const weeklyRows = `scope = 'user' AND ${theirs('key')}`;
  await store.insert('erasures', [{ user_hash: hash, done: 0 }]);

  const weeks = await store.rows<{ week_start: string; events: number }>(
    `SELECT week_start, uniqExact(reflection_id) AS events FROM reflection_rows WHERE ${theirs()} GROUP BY week_start
     UNION ALL SELECT DISTINCT week_start, 0 FROM weekly_rows WHERE ${weeklyRows}`,
    their,
  );
  const touched = await store.rows<{ insight_id: string }>(
    `SELECT DISTINCT insight_id FROM insight_sources WHERE ${theirs()}`,
    their,
  );
  for (const ids of asJsonLists(touched.map(({ insight_id }) => insight_id))) {
    await store.mutate(
      'insight_wordings',
      'DELETE',
      "has(JSONExtract({ids:String}, 'Array(String)'), insight_id)",
      {
        ids,
      },
    );
  }
  for (const table of ['reflection_rows', 'memory_rows', 'meta_score_rows', 'meta_summary_rows'])
    await store.mutate(table, 'DELETE', theirs(), their);
  await removeOrphans(store);
  await wordInsights({ store, llm: undefined, signal: new AbortController().signal });

  await markWeeksChanged(
    store,
    weeks.map(({ week_start }) => week_start),
  );
  await refreshWeeks(store, await weekStates(store), []);
  await store.mutate('weekly_rows', 'DELETE', weeklyRows, their);
  await store.insert('erasures', [{ user_hash: hash, done: 1 }]);
  return weeks.reduce((sum, { events }) => sum + events, 0);
}

/** What was derived from memories that are gone. A vector can be turned back into much of its text. */
export async function removeOrphans(store: Store): Promise<void> {
  const [{ memories } = { memories: '' }] = await store.rows<{ memories: string }>(
    "SELECT concat('`', currentDatabase(), '`.memory_rows') AS memories",
  );
  await store.mutate(
    'text_vectors',
    'DELETE',
    `text_id NOT IN (SELECT arrayJoin([sipHash64(summary), sipHash64(cue)]) FROM ${memories})`,
  );
  await store.mutate(
    'phrase_links',
    'DELETE',
    `phrase_id != insight_id AND phrase_id NOT IN (SELECT phrase_id FROM ${memories})`,
  );
}

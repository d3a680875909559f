import { asJsonLists } from '../../platform/store/sql.js';
import type { Store } from '../../platform/store/store.js';
import { anyoneIsErased } from '../erased.js';
import { removeDigests } from './digest.js';

/**
 * Deletes the wordings of the insights that a user supports, since they may hold that user's words. So may the
 * wording of an insight that has since been merged into another, and so may the lesson digest.
 */
export async function removeWordingsOf(store: Store, userHash: string): Promise<void> {
  await removeDigests(store);
  const touched = await store.rows<{ insight_id: string }>(
    `SELECT DISTINCT insight_id FROM insight_wordings WHERE insight_id NOT IN (
       SELECT insight_id FROM insight_sources GROUP BY insight_id
       HAVING countIf(SHA256(user_id) = unhex({userHash:String})) = 0)`,
    { userHash },
  );
  await removeWordings(store, touched);
}

export async function removeWordings(store: Store, insights: { insight_id: string }[]): Promise<void> {
  for (const ids of asJsonLists(insights.map(({ insight_id }) => insight_id))) {
    const listed = "has(JSONExtract({ids:String}, 'Array(String)'), insight_id)";
    await store.mutate('insight_wordings', 'DELETE', listed, { ids });
  }
}

export async function removeMetaReflectionsOf(store: Store, user: string): Promise<void> {
  for (const table of ['insight_reviews', 'meta_score_rows', 'meta_summary_rows'] as const)
    await store.mutate(table, 'DELETE', 'user_id = {user:String}', { user });
}

/** Deletes the links, vectors and reviews that a job wrote while their user was being erased. */
export async function removeLeftoversOfErased(store: Store): Promise<void> {
  if (!(await anyoneIsErased(store))) return;
  await removeOrphans(store);
  const reviewed = await store.rows<{ user_id: string }>(
    `SELECT DISTINCT user_id FROM (SELECT user_id FROM meta_score_rows UNION ALL SELECT user_id FROM meta_summary_rows)
     WHERE lower(hex(SHA256(user_id))) IN (SELECT user_hash FROM erasures)`,
  );
  for (const { user_id } of reviewed) await removeMetaReflectionsOf(store, user_id);
}

/** Deletes the vectors and links of deleted memories. Much of a text can be recovered from its vector. */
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

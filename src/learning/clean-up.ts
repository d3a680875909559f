import { asJsonLists } from '../store/sql.js';
import type { Store } from '../store/store.js';

/** Deletes the wordings of the insights that a user supports, since they may hold that user's words. */
export async function removeWordingsOf(store: Store, userHash: string): Promise<void> {
  const touched = await store.rows<{ insight_id: string }>(
    'SELECT DISTINCT insight_id FROM insight_sources WHERE SHA256(user_id) = unhex({userHash:String})',
    { userHash },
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

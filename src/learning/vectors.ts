import { withoutErased, writeUnlessErased } from '../privacy/erased-users.js';
import type { Priority } from '../remote/rate-limiter.js';
import { readQuery } from '../store/sql.js';
import { removeOrphans } from './clean-up.js';
import type { Learner } from './learner.js';

/** The parameters of searchable-texts.sql, which say whose texts are searched. */
export type SearchScope = Record<'app' | 'user' | 'shared', string> & { everything: 0 | 1 };

export const EVERY_INSIGHT: SearchScope = { everything: 1, app: '', user: '', shared: '[]' };

/** Prepend this to a query that reads from `searchable_texts`. */
export const WITH_SEARCHABLE_TEXTS = `WITH searchable_texts AS (${readQuery('learning/sql/searchable-texts')})\n`;

/**
 * Stores a vector for each text in the scope that has none. A text that the embedder refuses gets an empty row
 * under another model name, so that it is neither compared nor sent again.
 */
export async function embedMissing(
  { store, embedder, signal }: Learner,
  scope: SearchScope,
  priority: Priority,
): Promise<void> {
  const [model, refused] = [embedder.name, `refused:${embedder.name}`];
  const missing = await store.rows<{ text_id: string; text: string; users: string[] }>(
    `${WITH_SEARCHABLE_TEXTS} SELECT toString(sipHash64(text)) AS text_id, text, [any(user_id)] AS users
     FROM searchable_texts
     WHERE sipHash64(text) NOT IN (
       SELECT v.text_id FROM text_vectors AS v WHERE model IN ({model:String}, {refused:String}))
     GROUP BY text`,
    { ...scope, model, refused },
  );
  for (let from = 0; from < missing.length; from += embedder.batchSize) {
    signal.throwIfAborted();
    const batch = await withoutErased(store, missing.slice(from, from + embedder.batchSize));
    if (batch.length === 0) continue;
    const vectors = await embedder.embed(
      batch.map(({ text }) => text),
      signal,
      priority,
    );
    await writeUnlessErased(
      store,
      batch.map(({ text_id, users }, at) => ({
        users,
        row: { model: vectors[at] ? model : refused, text_id, vector: vectors[at] ?? [] },
      })),
      (kept) =>
        store.insert(
          'text_vectors',
          kept.map(({ row }) => row),
        ),
      () => removeOrphans(store),
    );
  }
}

import type { Priority } from '../remote/rate-limiter.js';
import { readQuery } from '../store/sql.js';
import type { Learner } from './learner.js';

/** The parameters of searchable-texts.sql, which say whose texts are searched. */
export type SearchScope = Record<'app' | 'user' | 'shared', string> & { everything: 0 | 1 };

export const EVERY_INSIGHT: SearchScope = { everything: 1, app: '', user: '', shared: '[]' };

/** Prepend this to a query that reads from `searchable_texts`. */
export const WITH_SEARCHABLE_TEXTS = `WITH searchable_texts AS (${readQuery('learning/sql/searchable-texts')})\n`;

/** Stores a vector for each text in the scope that has none. */
export async function embedMissing(
  { store, embedder, signal }: Learner,
  scope: SearchScope,
  priority: Priority,
): Promise<void> {
  const missing = await store.rows<{ id: string; text: string }>(
    `${WITH_SEARCHABLE_TEXTS} SELECT DISTINCT toString(sipHash64(text)) AS id, text FROM searchable_texts
     WHERE sipHash64(text) NOT IN (SELECT text_id FROM text_vectors WHERE model = {model:String})`,
    { ...scope, model: embedder.name },
  );
  for (let from = 0; from < missing.length; from += embedder.batchSize) {
    signal.throwIfAborted();
    const batch = missing.slice(from, from + embedder.batchSize);
    const vectors = await embedder.embed(
      batch.map(({ text }) => text),
      signal,
      priority,
    );
    await store.insert(
      'text_vectors',
      batch.map(({ id }, at) => ({ model: embedder.name, text_id: id, vector: vectors[at] })),
    );
  }
}

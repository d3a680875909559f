import { withoutErased, writeUnlessErased } from '../privacy/erased-users.js';
import type { Priority } from '../remote/rate-limiter.js';
import { readQuery } from '../store/sql.js';
import type { Parameters } from '../store/store.js';
import { removeOrphans } from './clean-up.js';
import type { Learner } from './learner.js';
import { WITH_USER_SOURCES } from './visibility.js';

/** Says whose texts are searched. `prefix` is prepended to a query that reads from `searchable_texts`. */
export interface SearchScope {
  prefix: string;
  parameters: Parameters;
}

const SEARCHABLE_TEXTS = `searchable_texts AS (${readQuery('learning/sql/searchable-texts')})\n`;

export const EVERY_INSIGHT: SearchScope = {
  prefix: `WITH sources AS (SELECT * FROM insight_sources), ${SEARCHABLE_TEXTS}`,
  parameters: { everything: 1, user: '', shared: '[]' },
};

/** One user's own texts, and those of the `shared` insights. `sources` holds the parameters of user-sources.sql. */
export function scopeOfUser(sources: Parameters, shared: readonly string[]): SearchScope {
  return {
    prefix: `${WITH_USER_SOURCES}, ${SEARCHABLE_TEXTS}`,
    parameters: { ...sources, everything: 0, shared: JSON.stringify(shared) },
  };
}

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
    `${scope.prefix} SELECT toString(sipHash64(text)) AS text_id, text, [any(user_id)] AS users
     FROM searchable_texts
     WHERE sipHash64(text) NOT IN (
       SELECT v.text_id FROM text_vectors AS v WHERE model IN ({model:String}, {refused:String})
         AND v.text_id IN (SELECT sipHash64(t.text) FROM searchable_texts AS t))
     GROUP BY text`,
    { ...scope.parameters, model, refused },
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

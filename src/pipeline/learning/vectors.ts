import type { Priority } from '../../platform/remote/rate-limiter.js';
import { asJsonLists, readQuery } from '../../platform/store/sql.js';
import { withoutErased, writeUnlessErased } from '../erased.js';
import { removeOrphans } from './clean-up.js';
import type { Embedder } from './embedder.js';
import type { Learner } from './learner.js';

/** Goes in a WITH clause after `sources`. */
export const SEARCHABLE_TEXTS = `searchable_texts AS (${readQuery('pipeline/learning/sql/searchable-texts')})\n`;

/** An insight is found by at most this many of its latest requests. */
export const MAX_CUES = 50;

/** A text, and the users whose erasure must remove its vector. */
export interface UsersText {
  text_id: string;
  text: string;
  users: string[];
}

const refusedBy = ({ name }: Embedder): string => `refused:${name}`;

/** Stores a vector for each searchable text that has none. */
export async function embedMissing(learner: Learner): Promise<void> {
  const { store, embedder } = learner;
  const missing = await store.rows<UsersText>(
    `WITH sources AS (SELECT * FROM insight_sources), ${SEARCHABLE_TEXTS}
     SELECT toString(sipHash64(text)) AS text_id, text, [any(user_id)] AS users
     FROM searchable_texts
     WHERE sipHash64(text) NOT IN (SELECT v.text_id FROM text_vectors AS v WHERE model IN ({model:String}, {refused:String}))
     GROUP BY text`,
    { everything: 1, cues: MAX_CUES, shared: '[]', model: embedder.name, refused: refusedBy(embedder) },
  );
  await embedAndStore(learner, missing, 'background');
}

/** The vectors of these texts: from the store, or else from the embedder. A text that it refuses has an empty one. */
export async function vectorsOf(
  learner: Learner,
  texts: readonly UsersText[],
): Promise<Map<string, readonly number[]>> {
  const { store, embedder, signal } = learner;
  if (embedder.isLocal) {
    const vectors = await embedder.embed(
      texts.map(({ text }) => text),
      signal,
      'live',
    );
    return new Map(texts.map(({ text_id }, at) => [text_id, vectors[at] ?? []]));
  }
  const found = new Map<string, readonly number[]>();
  for (const ids of asJsonLists(texts.map(({ text_id }) => text_id))) {
    const rows = await store.rows<{ id: string; vector: number[] }>(
      `SELECT toString(text_id) AS id, vector FROM text_vectors WHERE model IN ({model:String}, {refused:String})
         AND text_id IN (SELECT toUInt64(arrayJoin(JSONExtract({ids:String}, 'Array(String)'))))`,
      { ids, model: embedder.name, refused: refusedBy(embedder) },
    );
    for (const { id, vector } of rows) found.set(id, vector);
  }
  const missing = texts.filter(({ text_id }) => !found.has(text_id));
  await embedAndStore(learner, missing, 'live', (id, vector) => found.set(id, vector));
  return found;
}

/** A text that the embedder refuses gets an empty row under another model name, so that it is neither compared nor sent again. */
async function embedAndStore(
  { store, embedder, signal }: Learner,
  missing: readonly UsersText[],
  priority: Priority,
  onVector?: (textId: string, vector: number[]) => void,
): Promise<void> {
  const [model, refused] = [embedder.name, refusedBy(embedder)];
  for (let from = 0; from < missing.length; from += embedder.batchSize) {
    signal.throwIfAborted();
    const batch = await withoutErased(store, missing.slice(from, from + embedder.batchSize));
    if (batch.length === 0) continue;
    const vectors = await embedder.embed(
      batch.map(({ text }) => text),
      signal,
      priority,
    );
    for (const [at, { text_id }] of batch.entries()) onVector?.(text_id, vectors[at] ?? []);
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

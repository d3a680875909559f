import type { Priority } from '../judges/remote/gate.js';
import type { Parameters } from '../store/store.js';
import type { Learner } from './learner.js';

/** Requests that an insight can be recalled by: its latest, so that a common lesson does not need a vector per event. */
const CUES_PER_INSIGHT = 50;

/** A query for `insight_id`, `user_id`, `text` and `is_cue`: each text by which the insights in `where` can be found. */
export function searchableTexts(where: string): string {
  return `
    SELECT DISTINCT insight_id, user_id, summary AS text, false AS is_cue FROM insight_sources WHERE ${where}
    UNION ALL
    SELECT insight_id, user_id, cue, true FROM insight_sources WHERE cue != '' AND ${where}
    GROUP BY insight_id, user_id, cue ORDER BY max(occurred_at) DESC, cue, user_id LIMIT ${CUES_PER_INSIGHT} BY insight_id`;
}

/** Stores a vector for each text of the query `texts` that has none. */
export async function embedMissing(
  { store, embedder, signal }: Learner,
  texts: string,
  parameters: Parameters,
  priority: Priority,
): Promise<void> {
  const missing = await store.rows<{ id: string; text: string }>(
    `SELECT DISTINCT toString(sipHash64(text)) AS id, text FROM (${texts})
     WHERE sipHash64(text) NOT IN (SELECT text_id FROM text_vectors WHERE model = {model:String})`,
    { ...parameters, model: embedder.name },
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

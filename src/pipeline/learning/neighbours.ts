import type { Learner } from './learner.js';

/** Up to this many insights in a pool, every pair is compared. */
export const EXACT_UP_TO = 400;
const ORDERINGS = 16;
const WINDOW = 3;
const KEY_BITS = 20;

interface SimilarPair {
  a: string;
  b: string;
  similarity: number;
}

/**
 * Finds pairs of insights with similar mean vectors, where at least one is new. Comparing all pairs in a
 * large pool would take quadratic time, so it uses locality-sensitive hashing: it sorts the pool several
 * times by the signs of some coordinates, and compares only neighbours. `seed` picks the coordinates.
 */
export function similarPairs(
  { store, embedder }: Learner,
  size: 'small' | 'large',
  seed: number,
): Promise<SimilarPair[]> {
  const [orderings, window] = size === 'small' ? [1, EXACT_UP_TO] : [ORDERINGS, WINDOW];
  const sign = (bit: number): string =>
    `(vector[1 + intHash32(seed * ${KEY_BITS} + ${bit}) % length(vector)] > 0) * ${2 ** bit}`;
  const key = (ordering: number): string =>
    Array.from({ length: KEY_BITS }, (_, bit) =>
      sign(bit).replace('seed', String(seed * ORDERINGS + ordering)),
    ).join(' + ');
  // `centres` is computed each time that it is read. AS MATERIALIZED would avoid that, but needs ClickHouse 26.3.
  return store.rows(
    `WITH
       centres AS (
         SELECT insight_id, sipHash64(insight_id) AS id, any(pool) AS pool,
           arrayMap(x -> toFloat32(round(x, 5)), avgForEach(v.vector / L2Norm(v.vector))) AS vector,
           insight_id NOT IN (SELECT phrase_id FROM phrase_links) AS is_new
         FROM (SELECT insight_id, any(pool) AS pool, sipHash64(min(summary)) AS text_id FROM insight_sources GROUP BY insight_id, phrase_id) AS p
         JOIN (SELECT text_id, vector FROM text_vectors FINAL WHERE model = {model:String}) AS v USING text_id
         GROUP BY insight_id
       ),
       pairs AS (
         SELECT DISTINCT least(id, near.1) AS a, greatest(id, near.1) AS b
         FROM (
           SELECT id, is_new, groupArray((id, is_new)) OVER (
             PARTITION BY pool, ordering ORDER BY key, id ROWS BETWEEN ${window} PRECEDING AND 1 PRECEDING) AS before
           FROM (
             SELECT id, is_new, pool, [${Array.from({ length: orderings }, (_, at) => key(at)).join(', ')}] AS keys FROM centres
             QUALIFY count() OVER (PARTITION BY pool) ${size === 'small' ? '<=' : '>'} ${EXACT_UP_TO}
           )
           ARRAY JOIN keys AS key, arrayEnumerate(keys) AS ordering
         )
         ARRAY JOIN before AS near
         WHERE is_new OR near.2
       )
     SELECT x.insight_id AS a, y.insight_id AS b, round(1 - cosineDistance(x.vector, y.vector), 4) AS similarity
     FROM pairs JOIN centres AS x ON x.id = pairs.a JOIN centres AS y ON y.id = pairs.b
     WHERE similarity >= {threshold:Float64}
     SETTINGS max_block_size = 4096, max_joined_block_size_rows = 4096`,
    { model: embedder.name, threshold: embedder.thresholds.merge },
  );
}

import { clipEnd } from '../events/clip.js';
import type { Recalled, RecalledInsight } from '../events/insight.js';
import { ANONYMOUS } from '../events/interaction.js';
import type { Learner } from './learner.js';
import { embedMissing, searchableTexts } from './vectors.js';
import { NO_CUT_OFF, VISIBLE_INSIGHTS } from './visibility.js';
import { USERS_TO_SHARE } from './wording.js';

export const RECALL_DEFAULTS = { limit: 5, maxChars: 1000 };
const MAX_QUERY_CHARS = 2000;
/** The best supported, which is as many as one parameter holds. */
const MAX_SHARED = 2500;

export interface RecallQuery {
  query: string;
  user: string;
  app: string;
  limit: number;
  /** The most that `prompt` may take. */
  maxChars: number;
}

/** Shared insights, and the user's own words in the others. Another user's unshared words are not even searched. */
const SEARCHED =
  searchableTexts(`app = {app:String} AND user_id != '${ANONYMOUS}' AND (user_id = {user:String}
  OR insight_id IN (SELECT arrayJoin(JSONExtract({shared:String}, 'Array(String)'))))`);

/**
 * A match with what one user wrote would tell another what that was. So the caller's own words count as
 * they are, and other people's only as far as three of them match.
 */
const MATCHES = `
  SELECT insight_id,
    round(greatest(maxIf(best, user_id = {user:String}), arrayReverseSort(groupArray(best))[${USERS_TO_SHARE}]), 4) AS relevance
  FROM (
    SELECT insight_id, user_id, max(similarity) AS best
    FROM (SELECT insight_id, user_id, is_cue, sipHash64(text) AS text_id FROM (${SEARCHED})) AS t
    JOIN (
      SELECT text_id, 1 - cosineDistance(vector, JSONExtract({vector:String}, 'Array(Float32)')) AS similarity
      FROM text_vectors WHERE model = {model:String}
    ) AS v USING text_id
    WHERE similarity >= if(is_cue, {cue:Float64}, {insight:Float64})
    GROUP BY insight_id, user_id
  )
  GROUP BY insight_id`;

/** The few insights that bear on a query, ranked by relevance and confidence. */
export async function recall(
  learner: Learner,
  { query, user, app, limit, maxChars }: RecallQuery,
): Promise<Recalled> {
  const { store, embedder, signal } = learner;
  const visible = await store.rows<Omit<RecalledInsight, 'relevance'> & { shared: boolean }>(
    `SELECT insight_id, kind, wording AS summary, tier, confidence, support, shared FROM (${VISIBLE_INSIGHTS})
     WHERE app = {app:String} ORDER BY support DESC, insight_id`,
    { user, app, until: NO_CUT_OFF },
  );
  if (visible.length === 0) return { insights: [], prompt: '' };

  const shared = visible.filter((insight) => insight.shared).slice(0, MAX_SHARED);
  const parameters = { user, app, shared: JSON.stringify(shared.map(({ insight_id }) => insight_id)) };
  await embedMissing(learner, SEARCHED, parameters, 'live');
  const [vector = []] = await embedder.embed([clipEnd(query, MAX_QUERY_CHARS)], signal, 'live');
  const matches = await store.rows<{ insight_id: string; relevance: number }>(MATCHES, {
    ...parameters,
    ...embedder.thresholds,
    model: embedder.name,
    vector: JSON.stringify(vector.map((x) => +x.toPrecision(6))),
  });

  const relevanceOf = new Map(matches.map(({ insight_id, relevance }) => [insight_id, relevance]));
  const rank = ({ relevance, confidence }: RecalledInsight): number => relevance * (1 + confidence);
  const ranked = visible
    .map(({ shared, ...insight }) => ({ ...insight, relevance: relevanceOf.get(insight.insight_id) ?? 0 }))
    .filter(({ relevance }) => relevance > 0)
    .sort((a, b) => rank(b) - rank(a));

  const recalled: Recalled = { insights: [], prompt: '' };
  for (const insight of ranked) {
    const prompt = `${recalled.prompt}${recalled.prompt && '\n'}- ${insight.summary.replace(/\s+/g, ' ')}`;
    if (prompt.length > maxChars) continue;
    recalled.prompt = prompt;
    if (recalled.insights.push(insight) === limit) break;
  }
  return recalled;
}

import { clipEnd } from '../contract/clip.js';
import type { Recalled, RecalledInsight } from '../contract/insight.js';
import { readQuery } from '../store/sql.js';
import { readWithDigest, type Digest } from './digest.js';
import type { Learner } from './learner.js';
import { embedMissing, scopeOfUser } from './vectors.js';
import { NO_CUT_OFF, WITH_VISIBLE_INSIGHTS } from './visibility.js';
import { MIN_USERS_TO_SHARE } from './wording.js';

export const RECALL_DEFAULTS = { limit: 5, maxChars: 1000 };
const MAX_QUERY_CHARS = 2000;
/** Only this many of the best-supported shared insights are searched, so their ids fit in one parameter. */
const MAX_SHARED = 2500;

export interface RecallQuery {
  query: string;
  user: string;
  app: string;
  limit: number;
  /** The maximum length of the returned `prompt`. */
  maxChars: number;
}

const MATCHES = readQuery('learning/sql/matches');

/** Finds the insights that are relevant to a query, ranked by relevance and confidence. */
export function recall(learner: Learner, query: RecallQuery): Promise<Recalled> {
  return readWithDigest(learner.store, (digest) => recallFrom(learner, query, digest));
}

async function recallFrom(
  learner: Learner,
  { query, user, app, limit, maxChars }: RecallQuery,
  digest: Digest,
): Promise<Recalled> {
  const { store, embedder, signal } = learner;
  const sources = { ...digest, user, app, everyApp: 0 };
  const visible = await store.rows<Omit<RecalledInsight, 'relevance'> & { shared: boolean }>(
    `${WITH_VISIBLE_INSIGHTS} SELECT insight_id, kind, wording AS summary, tier, confidence, support, shared FROM visible_insights
     WHERE NOT expired ORDER BY support DESC, insight_id`,
    { ...sources, until: NO_CUT_OFF },
  );
  if (visible.length === 0) return { insights: [], prompt: '' };

  const shared = visible.filter((insight) => insight.shared).slice(0, MAX_SHARED);
  const scope = scopeOfUser(
    sources,
    shared.map(({ insight_id }) => insight_id),
  );
  await embedMissing(learner, scope, 'live');
  const [vector] = await embedder.embed([clipEnd(query, MAX_QUERY_CHARS)], signal, 'live');
  if (!vector) throw new Error('The embedding server refused this query.');
  const matches = await store.rows<{ insight_id: string; relevance: number }>(scope.prefix + MATCHES, {
    ...scope.parameters,
    minUsers: MIN_USERS_TO_SHARE,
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

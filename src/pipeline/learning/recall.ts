import { hash } from 'node:crypto';
import { clipEnd } from '../../contract/clip.js';
import type { Recalled, RecalledInsight } from '../../contract/insight.js';
import { cosine, unitVector } from '../../platform/statistics/vectors.js';
import { readQuery } from '../../platform/store/sql.js';
import { NO_DIGEST } from './digest.js';
import type { Embedder } from './embedder.js';
import type { Learner } from './learner.js';
import { INSIGHTS, isExpired, type Insight, type SearchableText } from './lesson-index.js';
import { RecallCache } from './recall-cache.js';
import type { VectorCache } from './vector-cache.js';
import { NO_CUT_OFF } from './visibility.js';
import { MIN_USERS_TO_SHARE } from './wording.js';

export const RECALL_DEFAULTS = { limit: 5, maxChars: 1000 };
const MAX_QUERY_CHARS = 2000;
const OWN_TEXTS = readQuery('pipeline/learning/sql/own-texts');

export interface RecallQuery {
  query: string;
  user: string;
  app: string;
  limit: number;
  /** The maximum length of the returned `prompt`. */
  maxChars: number;
  /** Without it, nothing is withheld. */
  session?: string;
}

type Match = RecalledInsight & { isShared: boolean };

interface Own {
  /** The user's latest wording. */
  wording: string;
  texts: SearchableText[];
}

/** Finds the insights that are relevant to a query, ranked by relevance and confidence. */
export async function recall(
  learner: Learner,
  query: RecallQuery,
  cache = new RecallCache(),
): Promise<Recalled> {
  const rank = ({ relevance, confidence }: Match): number => relevance * (1 + confidence);
  const ranked = (await matchesOf(learner, query, cache)).sort(
    (a, b) => rank(b) - rank(a) || b.support - a.support || (a.insight_id < b.insight_id ? -1 : 1),
  );
  const chosen: Match[] = [];
  for (const match of ranked)
    if (chosen.length < query.limit && promptOf([...chosen, match]).length <= query.maxChars)
      chosen.push(match);

  // A withheld lesson's place stays empty, so that the two groups of sessions differ in that lesson alone.
  const { session } = query;
  const goesWithout = ({ isShared, insight_id }: Match): boolean =>
    isShared && session !== undefined && isWithheld(insight_id, session, learner.lessons.holdout);
  const shown = chosen.filter((match) => !goesWithout(match));
  const idsOf = (matches: Match[]): string[] =>
    matches.filter(({ isShared }) => isShared).map(({ insight_id }) => insight_id);
  return {
    insights: shown.map(({ isShared, ...insight }) => insight),
    prompt: promptOf(shown),
    ...(session !== undefined && {
      lessons: { shown: idsOf(shown), withheld: idsOf(chosen.filter(goesWithout)) },
    }),
  };
}

function promptOf(insights: readonly RecalledInsight[]): string {
  return insights.map(({ summary }) => `- ${summary.replace(/\s+/g, ' ')}`).join('\n');
}

async function matchesOf(
  learner: Learner,
  { query, user, app }: RecallQuery,
  cache: RecallCache,
): Promise<Match[]> {
  const { store, embedder, signal } = learner;
  const { index, rulings } = await cache.read(learner, app);
  const own = await ownInsights(learner, { user, app }, cache.vectors);
  if (index.texts.size + own.size === 0) return [];
  const [embedded] = await embedder.embed([clipEnd(query, MAX_QUERY_CHARS)], signal, 'live');
  if (!embedded) throw new Error('The embedding server refused this query.');
  const vector = unitVector(embedded);

  const mayShare = (id: string): boolean =>
    !learner.lessons.needApproval || rulings.get(id)?.state === 'approved';
  const relevant = new Map<string, number>();
  for (const id of [...index.texts.keys(), ...[...own.keys()].filter((one) => !index.texts.has(one))]) {
    const common = mayShare(id) ? index.texts.get(id) : undefined;
    // A shared lesson is found by its 50 latest requests, whoever made them.
    const mine = own.get(id)?.texts.filter(({ is_cue }) => !is_cue || !common);
    const relevance = relevanceOf(
      mine ? [...(common ?? []), ...mine] : (common ?? []),
      vector,
      user,
      embedder,
    );
    if (relevance > 0 && rulings.get(id)?.state !== 'retired') relevant.set(id, relevance);
  }

  // The index has only lessons, and may not have the user's newest yet.
  const unknown = [...relevant.keys()].some((id) => !index.lessons.has(id));
  const others = unknown
    ? await store.rows<Insight>(INSIGHTS, {
        ...NO_DIGEST,
        user,
        app,
        everyApp: 0,
        ownOnly: 1,
        until: NO_CUT_OFF,
      })
    : [];
  return [...relevant].flatMap(([insight_id, relevance]) => {
    const insight = index.lessons.get(insight_id) ?? others.find((other) => other.insight_id === insight_id);
    if (!insight || isExpired(insight, rulings)) return [];
    const { kind, tier, confidence, support } = insight;
    const isShared = insight.shared && mayShare(insight_id);
    // Any other wording, and so an edit of it, may hold what another user wrote.
    const isCommon =
      isShared || (insight.only_user === user && (kind !== 'lesson' || index.lessons.has(insight_id)));
    const ruled = rulings.get(insight_id);
    const ownEdit = !isShared && ruled?.private_to === user ? ruled.private_text : null;
    const summary =
      ownEdit ?? (isCommon ? (ruled?.edited_text ?? insight.common_wording) : own.get(insight_id)?.wording);
    return summary === undefined
      ? []
      : { insight_id, kind, summary, tier, confidence, support, relevance, isShared };
  });
}

async function ownInsights(
  learner: Learner,
  who: { user: string; app: string },
  cache: VectorCache,
): Promise<Map<string, Own>> {
  type Row = { insight_id: string; own_text: string } & Record<
    'summaries' | 'cues',
    [id: string, text: string][]
  >;
  const rows = await learner.store.rows<Row>(OWN_TEXTS, who);
  const users = [who.user];
  const all = rows.flatMap(({ summaries, cues }) => [...summaries, ...cues]);
  const vectors = await cache.of(
    learner,
    all.map(([text_id, text]) => ({ text_id, text, users })),
  );
  const searchable = (texts: Row['cues'], is_cue: boolean): SearchableText[] =>
    texts.map(([id]) => ({ is_cue, users, vector: vectors.get(id) }));
  return new Map(
    rows.map(({ insight_id, own_text, summaries, cues }) => [
      insight_id,
      { wording: own_text, texts: [...searchable(summaries, false), ...searchable(cues, true)] },
    ]),
  );
}

/**
 * A match with one other user's text would reveal what that user wrote. So the caller's own texts count directly,
 * and other users' texts count only as far as MIN_USERS_TO_SHARE users match.
 */
function relevanceOf(
  texts: readonly SearchableText[],
  query: Float32Array,
  caller: string,
  { thresholds }: Embedder,
): number {
  let best: Map<string, number> | undefined;
  for (const { vector, is_cue, users } of texts) {
    // A similarity that is exactly at its threshold must not fall below it by rounding.
    const similarity = cosine(query, vector) + 1e-7;
    if (similarity < (is_cue ? thresholds.cue : thresholds.insight)) continue;
    best ??= new Map();
    for (const user of users) best.set(user, Math.max(similarity, best.get(user) ?? 0));
  }
  if (!best) return 0;
  const ofEnoughUsers = [...best.values()].sort((a, b) => b - a)[MIN_USERS_TO_SHARE - 1] ?? 0;
  return +Math.max(best.get(caller) ?? 0, ofEnoughUsers).toFixed(4);
}

/** Whether a session goes without a lesson. It is the same every time, and independent from lesson to lesson. */
export function isWithheld(insightId: string, session: string, share: number): boolean {
  return parseInt(hash('sha256', `${insightId} ${session}`).slice(0, 12), 16) / 2 ** 48 < share;
}

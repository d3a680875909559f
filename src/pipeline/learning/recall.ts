import { hash } from 'node:crypto';
import { clipEnd } from '../../contract/clip.js';
import type { Recalled, RecalledInsight } from '../../contract/insight.js';
import { byGroup } from '../../platform/runtime/groups.js';
import { cosine, unitVector } from '../../platform/statistics/vectors.js';
import { readQuery } from '../../platform/store/sql.js';
import { NO_DIGEST } from './digest.js';
import type { Embedder } from './embedder.js';
import type { Learner } from './learner.js';
import { INSIGHTS, isExpired, type Insight, type SearchableText } from './lesson-index.js';
import { RecallCache, type Links } from './recall-cache.js';
import { MAX_CUES, type UsersText } from './vectors.js';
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

/** A row of own-texts.sql. */
interface OwnPhrase {
  phrase_id: string;
  latest: [time: number, eventId: string, wording: string];
  summaries: [id: string, text: string][];
  cues: [age: number, id: string, text: string][];
}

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
  const [{ index, rulings, links }, phrases] = await Promise.all([
    cache.read(learner, app),
    store.rows<OwnPhrase>(OWN_TEXTS, { user, app }),
  ]);
  if (index.texts.size + phrases.length === 0) return [];
  const [embedded] = await embedder.embed([clipEnd(query, MAX_QUERY_CHARS)], signal, 'live');
  if (!embedded) throw new Error('The embedding server refused this query.');
  const vector = unitVector(embedded);

  const mayShare = (id: string): boolean =>
    !learner.lessons.needApproval || rulings.get(id)?.state === 'approved';
  const commonTexts = (id: string): readonly SearchableText[] | undefined =>
    mayShare(id) ? index.texts.get(id) : undefined;
  const own = await ownInsights(phrases, user, links, commonTexts, (texts) =>
    cache.vectors.of(learner, texts, index.vectors),
  );
  const nearest = index.shortlist(vector, (id) => mayShare(id) && rulings.get(id)?.state !== 'retired');
  const relevant = new Map<string, number>();
  for (const id of new Set([...nearest, ...own.keys()])) {
    const relevance = relevanceOf(
      [...(commonTexts(id) ?? []), ...(own.get(id)?.texts ?? [])],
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
  phrases: readonly OwnPhrase[],
  user: string,
  links: Links,
  commonTexts: (id: string) => object | undefined,
  vectorsOf: (texts: UsersText[]) => Promise<Map<string, Float32Array>>,
): Promise<Map<string, Own>> {
  const users = [user];
  const idOf = ({ phrase_id }: OwnPhrase): string => links.get(phrase_id) ?? phrase_id;
  const newestFirst = phrases.toSorted(
    ({ latest: a }, { latest: b }) => b[0] - a[0] || (a[1] < b[1] ? 1 : -1),
  );
  const insights = byGroup(newestFirst, idOf).map((group) => {
    const [newest] = group as [OwnPhrase];
    // A shared lesson is found by its latest requests, whoever made them.
    const requests = commonTexts(idOf(newest))
      ? []
      : group.flatMap(({ cues }) => cues).sort(([a], [b]) => a - b);
    const cues = [...new Map(requests.map(([, id, text]) => [id, text]))].slice(0, MAX_CUES);
    const texts = [group.flatMap(({ summaries }) => summaries), cues].flatMap((some, kind) =>
      some.map(([text_id, text]) => ({ text_id, text, users, is_cue: kind === 1 })),
    );
    return { id: idOf(newest), wording: newest.latest[2], texts };
  });
  const vectors = await vectorsOf(insights.flatMap(({ texts }) => texts));
  return new Map(
    insights.map(({ id, wording, texts }) => [
      id,
      { wording, texts: texts.map((text) => ({ ...text, vector: vectors.get(text.text_id) })) },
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

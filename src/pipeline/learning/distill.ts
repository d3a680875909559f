import { z } from 'zod';
import { DATA_WARNING, frame } from '../../contract/framing.js';
import { RUBRIC } from '../../judges/built-in/rubric.js';
import { ask } from '../../judges/llm/ask.js';
import { object, TEXT, YES_OR_NO } from '../../judges/llm/json-schema.js';
import { byGroup } from '../../platform/runtime/groups.js';
import { readQuery } from '../../platform/store/sql.js';
import { removeLeftoversOfErased } from './clean-up.js';
import { writeDigest } from './digest.js';
import type { Learner } from './learner.js';
import { EXACT_UP_TO, similarPairs } from './neighbours.js';
import { embedMissing } from './vectors.js';
import { wordInsights } from './wording.js';
import { contradicts } from './words.js';

/** The maximum number of merge candidates that are checked for one insight in one round. */
const CANDIDATES = 3;
/** The search of a large pool is approximate. It stops when a round merges at most this share of new insights. */
const MIN_MERGED_SHARE = 0.02;

interface Phrase {
  phrase_id: string;
  insight_id: string;
  pool: string;
  kind: string;
  text: string;
  moves: number;
  linked: boolean;
}

interface Insight extends Mergeable {
  pool: string;
  phrases: Phrase[];
  isNew: boolean;
  /** An insight only merges into one of lower rank. Already distilled insights rank lowest, then older ones. */
  rank: number;
}

export interface Distilled {
  merged: number;
  insights: number;
  promoted: number;
  shared: number;
}

/**
 * Merges insights that have the same meaning. Each round is one insert and depends only on stored data, so a
 * repeated, resumed or concurrent run writes the same rows.
 */
export async function distill(
  learner: Learner,
  ttlDays: number,
  onProgress: (text: string) => void = () => undefined,
): Promise<Distilled> {
  const { store } = learner;
  const [ttl] = await store.rows<{ value: string }>(
    "SELECT value FROM store_settings WHERE name = 'insight_ttl_days' ORDER BY set_at DESC LIMIT 1",
  );
  if (ttl?.value !== String(ttlDays))
    await store.insert('store_settings', [{ name: 'insight_ttl_days', value: String(ttlDays) }]);

  let merged = 0;
  for (let round = 1, done = false; !done; round++) {
    onProgress(`Comparing lessons: round ${round}, ${merged} merged`);
    const before = await linksVersion(learner);
    const insights = await loadInsights(learner);
    if (!insights.some(({ isNew }) => isNew)) break;
    await embedMissing(learner);
    const merges = await findMerges(learner, insights);
    // If another run wrote links meanwhile, this round may have read inconsistent data, so it starts again.
    if ((await linksVersion(learner)) !== before) continue;
    done =
      merges.size <=
      (insights.length > EXACT_UP_TO ? insights.filter(({ isNew }) => isNew).length * MIN_MERGED_SHARE : 0);
    // A row that links an insight to itself marks it as compared.
    const links = insights.flatMap((insight) => {
      const target = merges.get(insight);
      if (!target)
        return done && insight.isNew ? [{ phrase_id: insight.id, insight_id: insight.id, moves: 0 }] : [];
      return insight.phrases.map(({ phrase_id, moves }) => ({
        phrase_id,
        insight_id: target.id,
        moves: moves + 1,
      }));
    });
    await store.insert('phrase_links', links);
    merged += merges.size;
  }
  onProgress('Wording merged lessons');
  await wordInsights(learner);
  await removeLeftoversOfErased(store);
  await writeDigest(store, Date.now());

  const [totals] = await store.rows<Omit<Distilled, 'merged'>>(
    "SELECT count() AS insights, countIf(tier = 'ltm') AS promoted, countIf(i.shared) AS shared FROM insights AS i",
  );
  return { merged, insights: 0, promoted: 0, shared: 0, ...totals };
}

async function linksVersion({ store }: Learner): Promise<string> {
  return JSON.stringify(await store.rows('SELECT count(), sum(moves) FROM phrase_links FINAL'));
}

async function loadInsights({ store }: Learner): Promise<Insight[]> {
  const phrases = await store.rows<Phrase>(readQuery('pipeline/learning/sql/phrases'));
  return byGroup(phrases, ({ insight_id }) => insight_id).map((members, rank) => {
    const [{ insight_id: id, pool, kind, text, linked }] = members as [Phrase];
    return { id, pool, kind, text, phrases: members, isNew: !linked, rank };
  });
}

/** Merges each new insight into the most similar earlier one that means the same and is not being merged. */
async function findMerges(learner: Learner, insights: Insight[]): Promise<Map<Insight, Insight>> {
  const byId = new Map(insights.map((insight) => [insight.id, insight]));
  const pools = byGroup(insights, ({ pool }) => pool).filter(
    (pool) => pool.length > 1 && pool.some(({ isNew }) => isNew),
  );
  const candidates = new Map<Insight, { earlier: Insight; similarity: number }[]>();
  for (const size of new Set(pools.map(({ length }) => (length > EXACT_UP_TO ? 'large' : 'small')))) {
    for (const { a, b, similarity } of await similarPairs(learner, size, insights.length)) {
      const [earlier, later] = [byId.get(a), byId.get(b)].sort((x, y) => (x?.rank ?? 0) - (y?.rank ?? 0));
      if (!earlier || !later?.isNew) continue;
      if (!candidates.get(later)?.push({ earlier, similarity }))
        candidates.set(later, [{ earlier, similarity }]);
    }
  }

  const merges = new Map<Insight, Insight>();
  for (const insight of insights) {
    learner.signal.throwIfAborted();
    const similar = (candidates.get(insight) ?? [])
      .filter(({ earlier }) => !merges.has(earlier))
      .sort((x, y) => y.similarity - x.similarity || x.earlier.rank - y.earlier.rank);
    for (const { earlier } of similar.slice(0, CANDIDATES)) {
      if (!(await haveSameMeaning(learner, earlier, insight))) continue;
      merges.set(insight, earlier);
      break;
    }
  }
  return merges;
}

const BUILT_IN_LESSONS = new Set(Object.values(RUBRIC).map(({ lesson }) => lesson));

const SYSTEM =
  'You compare two notes that an AI assistant keeps. Answer whether they say the same thing, so that one could replace the other. ' +
  `Notes on one subject that give opposite advice, or different facts, are not the same. ${DATA_WARNING}`;

interface Mergeable {
  id: string;
  kind: string;
  text: string;
}

/** Decides whether two insights with similar vectors really mean the same. */
async function haveSameMeaning(
  { store, llm, embedder, signal }: Learner,
  first: Mergeable,
  second: Mergeable,
): Promise<boolean> {
  // Each built-in lesson is about a different defect, however similar they sound.
  if (BUILT_IN_LESSONS.has(first.text) && BUILT_IN_LESSONS.has(second.text)) return false;
  // Two different facts can differ in just one word, so without an LLM only lessons are merged.
  if (!llm)
    return (
      first.kind === 'lesson' &&
      !contradicts(first.text, second.text) &&
      embedder.mayMerge?.(first.text, second.text) !== false
    );

  const pair = { first_id: first.id, second_id: second.id };
  const storedRuling = async (): Promise<boolean | undefined> => {
    const query =
      'SELECT same FROM merge_rulings FINAL WHERE first_id = {first_id:String} AND second_id = {second_id:String}';
    return (await store.rows<{ same: boolean }>(query, pair))[0]?.same;
  };
  const earlier = await storedRuling();
  if (earlier !== undefined) return earlier;

  const user = frame([
    ['first', first.text],
    ['second', second.text],
  ]);
  const request = {
    system: SYSTEM,
    user,
    schema: object({ reasoning: TEXT, same: YES_OR_NO }),
    maxTokens: 1000,
    logprobs: false,
  };
  const answer = z.object({ same: z.boolean() }).transform(({ same }) => same);
  const outcome = await ask(llm, { request: () => request, answer, priority: 'background' }, signal);
  if (outcome.kind === 'failed' && outcome.outage) throw new Error(outcome.detail);
  await store.insert('merge_rulings', [{ ...pair, same: outcome.kind === 'answered' && outcome.answer }]);
  return (await storedRuling()) ?? false;
}

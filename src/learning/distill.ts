import { byGroup } from '../runtime/groups.js';
import { readQuery } from '../store/sql.js';
import type { Learner } from './learner.js';
import { haveSameMeaning, type Mergeable } from './merge-rulings.js';
import { EXACT_UP_TO, similarPairs } from './neighbours.js';
import { embedMissing, EVERY_INSIGHT } from './vectors.js';
import { wordInsights } from './wording.js';

/** An LLM is asked about no more than this many for one insight in one round. */
const CANDIDATES = 3;
/** A large pool is searched approximately, so rounds end when they gain less than this share. */
const WORTH_ANOTHER_ROUND = 0.02;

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
  /** An insight joins only one of lower rank: those already distilled, and then the older. */
  rank: number;
}

export interface Distilled {
  merged: number;
  insights: number;
  promoted: number;
  shared: number;
}

/**
 * Merges the insights that say the same. Each round is one insert, and depends only on what is stored,
 * so a run that is repeated, resumed or doubled writes the same rows.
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
    const before = await linksSoFar(learner);
    const insights = await loadInsights(learner);
    if (!insights.some(({ isNew }) => isNew)) break;
    await embedMissing(learner, EVERY_INSIGHT, 'background');
    const joins = await findJoins(learner, insights);
    // Another run has written a round meanwhile, so this one's queries may have seen two states.
    if ((await linksSoFar(learner)) !== before) continue;
    done =
      joins.size <=
      (insights.length > EXACT_UP_TO
        ? insights.filter(({ isNew }) => isNew).length * WORTH_ANOTHER_ROUND
        : 0);
    // A row that links an insight to itself marks it as compared.
    const links = insights.flatMap((insight) => {
      const target = joins.get(insight);
      if (!target)
        return done && insight.isNew ? [{ phrase_id: insight.id, insight_id: insight.id, moves: 0 }] : [];
      return insight.phrases.map(({ phrase_id, moves }) => ({
        phrase_id,
        insight_id: target.id,
        moves: moves + 1,
      }));
    });
    await store.insert('phrase_links', links);
    merged += joins.size;
  }
  onProgress('Wording merged lessons');
  await wordInsights(learner);

  const [totals] = await store.rows<Omit<Distilled, 'merged'>>(
    "SELECT count() AS insights, countIf(tier = 'ltm') AS promoted, countIf(i.shared) AS shared FROM insights AS i",
  );
  return { merged, insights: 0, promoted: 0, shared: 0, ...totals };
}

async function linksSoFar({ store }: Learner): Promise<string> {
  return JSON.stringify(await store.rows('SELECT count(), sum(moves) FROM phrase_links FINAL'));
}

async function loadInsights({ store }: Learner): Promise<Insight[]> {
  const phrases = await store.rows<Phrase>(readQuery('learning/sql/phrases'));
  return byGroup(phrases, ({ insight_id }) => insight_id).map((members, rank) => {
    const [{ insight_id: id, pool, kind, text, linked }] = members as [Phrase];
    return { id, pool, kind, text, phrases: members, isNew: !linked, rank };
  });
}

/** Each new insight joins the most alike earlier one that says the same and is not itself joining another. */
async function findJoins(learner: Learner, insights: Insight[]): Promise<Map<Insight, Insight>> {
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

  const joins = new Map<Insight, Insight>();
  for (const insight of insights) {
    learner.signal.throwIfAborted();
    const alike = (candidates.get(insight) ?? [])
      .filter(({ earlier }) => !joins.has(earlier))
      .sort((x, y) => y.similarity - x.similarity || x.earlier.rank - y.earlier.rank);
    for (const { earlier } of alike.slice(0, CANDIDATES)) {
      if (!(await haveSameMeaning(learner, earlier, insight))) continue;
      joins.set(insight, earlier);
      break;
    }
  }
  return joins;
}

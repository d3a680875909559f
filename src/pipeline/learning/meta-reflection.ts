import { ANONYMOUS } from '../../contract/interaction.js';
import type { MetaReflection } from '../../contract/meta-reflection.js';
import { SCHEMA_VERSION } from '../../contract/result.js';
import { byGroup } from '../../platform/runtime/groups.js';
import { readQuery } from '../../platform/store/sql.js';
import type { Store } from '../../platform/store/store.js';
import { withoutErased, writeUnlessErased } from '../erased.js';
import { removeMetaReflectionsOf } from './clean-up.js';
import { readWithDigest } from './digest.js';
import type { Learner } from './learner.js';
import { reviewWithBuiltin, reviewWithLlm, type Item } from './review.js';
import { EVERY_APP, NO_CUT_OFF, WITH_VISIBLE_INSIGHTS } from './visibility.js';

interface MetaRequest {
  user: string;
  week: string;
  /** Only events before this time count, so that a late run sees the same items as an on-time run. */
  until: number;
  items: number;
  kinds: readonly string[];
  publish: (summary: MetaReflection) => Promise<void>;
}

export type MetaOutcome =
  | { kind: 'completed'; summary: MetaReflection }
  | { kind: 'nothing'; user_id: string }
  | { kind: 'failed'; user_id: string; detail: string };

type Summary = Omit<MetaReflection, 'schema_version'>;

const SUMMARY = WITH_VISIBLE_INSIGHTS + readQuery('pipeline/learning/sql/meta-summary');
const OF_USER_AND_WEEK = 'user_id = {user:String} AND week_start = {week:Date}';

/**
 * Scores a user's newest insights and reflections, skipping any that were already scored for that week. If the
 * judge fails on one app's items, the other apps are still scored and summarised.
 */
export async function metaReflect(
  { store, judge, llm, signal }: Learner,
  request: MetaRequest,
): Promise<MetaOutcome> {
  const { user, week } = request;
  const nothing = { kind: 'nothing', user_id: user } as const;
  const wanted = { user, until: new Date(request.until).toISOString(), items: request.items };
  const items = user === ANONYMOUS ? [] : await newestItems(store, wanted, request.kinds);
  if (items.length === 0) return nothing;

  const scored = await store.rows<{ item_id: string }>(
    `SELECT item_id FROM meta_reflection_scores WHERE ${OF_USER_AND_WEEK}`,
    { user, week },
  );
  const unscored = items.filter((item) => !scored.some(({ item_id }) => item_id === item.item_id));
  let failure: string | undefined;
  // Each app gets a separate call, so that one app's data cannot leak into another's.
  for (const ofApp of byGroup(unscored, ({ app }) => app)) {
    if ((await withoutErased(store, [{ users: [user] }])).length === 0) return nothing;
    const reviews = llm ? await reviewWithLlm(llm, ofApp, signal) : await reviewWithBuiltin(ofApp, signal);
    if ('failure' in reviews) {
      failure = reviews.failure;
      continue;
    }
    const rows = reviews.map((review) => {
      const { item_kind, app } = ofApp.find(({ item_id }) => item_id === review.item_id) as Item;
      return { user_id: user, week_start: week, judge: judge.id, item_kind, app, ...review };
    });
    if (!(await writeFor(store, user, () => store.insert('meta_score_rows', rows)))) return nothing;
  }

  const summary = await summarise(store, request);
  if (failure !== undefined) return { kind: 'failed', user_id: user, detail: failure };
  return summary ? { kind: 'completed', summary } : nothing;
}

/** Publishes and stores the summary of the week's scores, if it has changed. */
async function summarise(
  store: Store,
  { user, week, publish }: MetaRequest,
): Promise<MetaReflection | undefined> {
  const [fresh] = await readWithDigest(store, (digest) =>
    store.rows<Summary>(SUMMARY, { ...digest, ...EVERY_APP, user, week, until: NO_CUT_OFF }),
  );
  if (!fresh) return undefined;
  const [stored] = await store.rows<Summary>(`SELECT * FROM meta_reflections WHERE ${OF_USER_AND_WEEK}`, {
    user,
    week,
  });
  if (stored?.computed_at === fresh.computed_at) return { schema_version: SCHEMA_VERSION, ...stored };

  const summary: MetaReflection = { schema_version: SCHEMA_VERSION, ...fresh };
  const written = await writeFor(store, user, async () => {
    // Publish before writing the row, so that a crash in between repeats the record instead of losing it.
    await publish(summary);
    await store.insert('meta_summary_rows', [fresh]);
  });
  return written ? summary : undefined;
}

/** Returns false, and leaves no rows, if the user is erased before or during the write. */
function writeFor(store: Store, user: string, write: () => Promise<void>): Promise<boolean> {
  return writeUnlessErased(store, [{ users: [user] }], write, () => removeMetaReflectionsOf(store, user));
}

/** The users who had events in a week, most active first. */
export async function activeUsers(store: Store, week: string, limit: number): Promise<string[]> {
  const rows = await store.rows<{ user_id: string }>(
    `SELECT user_id FROM experiences
     WHERE toDate(occurred_at) BETWEEN {week:Date} - 1 AND {week:Date} + 7 AND week_start = {week:Date}
       AND user_id != '${ANONYMOUS}'
     GROUP BY user_id ORDER BY count() DESC, user_id LIMIT {limit:UInt32}`,
    { week, limit },
  );
  return rows.map(({ user_id }) => user_id);
}

export function describeOutcome(outcome: MetaOutcome): string {
  if (outcome.kind === 'failed') return `[Meta-Reflection] Failed for ${outcome.user_id}: ${outcome.detail}`;
  if (outcome.kind === 'nothing') {
    const why =
      outcome.user_id === ANONYMOUS ? ', which is not a real user. Name a user, or set DEFAULT_USER_ID' : '';
    return `[Meta-Reflection] Nothing to score for ${outcome.user_id}${why}`;
  }
  const {
    user_id,
    items,
    mean_helpfulness,
    mean_clarity,
    insight_confidence_variance: variance,
  } = outcome.summary;
  return (
    `[Meta-Reflection] Completed for ${user_id}: ${items} scored, mean helpfulness ${mean_helpfulness?.toFixed(3) ?? 'none'}, ` +
    `mean clarity ${mean_clarity?.toFixed(3) ?? 'none'}, insight confidence variance ${variance?.toFixed(4) ?? 'none'}`
  );
}

type Dated<T> = T & { at: string };

interface Wanted {
  user: string;
  until: string;
  items: number;
}

const NEWEST_INSIGHTS = WITH_VISIBLE_INSIGHTS + readQuery('pipeline/learning/sql/newest-insights');
const NEWEST_REFLECTIONS = readQuery('pipeline/learning/sql/newest-reflections');

/** A user's newest insights and reflections of these kinds, newest first. */
export async function newestItems(store: Store, wanted: Wanted, kinds: readonly string[]): Promise<Item[]> {
  const insights = await readWithDigest(store, (digest) =>
    store.rows<Dated<Item>>(NEWEST_INSIGHTS, { ...wanted, ...digest, ...EVERY_APP, kinds: kinds.join(',') }),
  );
  const reflections = kinds.includes('reflection') ? await newestReflections(store, wanted) : [];
  return [...insights, ...reflections]
    .sort((a, b) => Date.parse(b.at) - Date.parse(a.at) || (a.item_id < b.item_id ? -1 : 1))
    .slice(0, wanted.items)
    .map(({ at, ...item }) => item);
}

async function newestReflections(store: Store, wanted: Wanted): Promise<Dated<Item>[]> {
  for (let candidates = 2 * wanted.items; ; candidates *= 4) {
    const rows = await store.rows<Dated<Omit<Item, 'text'> & { text: string | null }>>(NEWEST_REFLECTIONS, {
      ...wanted,
      candidates,
    });
    const withText = rows.filter((row): row is Dated<Item> => row.text !== null);
    // Text expires oldest first, so there is nothing to find beyond a reflection that has lost it.
    const isEnough = rows.length === wanted.items || withText.length < rows.length;
    if (isEnough || !(await hasMoreThan(store, wanted, candidates))) return withText;
  }
}

async function hasMoreThan(store: Store, wanted: Wanted, candidates: number): Promise<boolean> {
  const more = await store.rows(
    `SELECT 1 FROM reflections_by_user
     WHERE user_id = {user:String} AND occurred_at < parseDateTime64BestEffort({until:String}, 3)
     LIMIT 1 OFFSET {candidates:UInt32}`,
    { ...wanted, candidates },
  );
  return more.length > 0;
}

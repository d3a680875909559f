import { ANONYMOUS } from '../contract/interaction.js';
import type { MetaReflection } from '../contract/meta-reflection.js';
import { SCHEMA_VERSION } from '../contract/result.js';
import { OF_WEEK, weekParameters } from '../figures/figures.js';
import { byGroup } from '../runtime/groups.js';
import { readQuery } from '../store/sql.js';
import type { Store } from '../store/store.js';
import type { Learner } from './learner.js';
import { reviewWithBuiltin, reviewWithLlm, type Item } from './review.js';
import { WITH_VISIBLE_INSIGHTS } from './visibility.js';

export interface MetaRequest {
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

/** Scores a user's newest insights and reflections, skipping any that were already scored for that week. */
export async function metaReflect(
  { store, judge, llm, signal }: Learner,
  request: MetaRequest,
): Promise<MetaOutcome> {
  const { user, week } = request;
  const items = user === ANONYMOUS ? [] : await newestItems(store, request);
  if (items.length === 0) return { kind: 'nothing', user_id: user };

  const ofWeek = 'user_id = {user:String} AND week_start = {week:Date}';
  const scored = await store.rows<{ item_id: string }>(
    `SELECT item_id FROM meta_reflection_scores WHERE ${ofWeek}`,
    { user, week },
  );
  const unscored = items.filter((item) => !scored.some(({ item_id }) => item_id === item.item_id));
  // Each app gets a separate call, so that one app's data cannot leak into another's.
  for (const ofApp of byGroup(unscored, ({ app }) => app)) {
    const reviews = llm ? await reviewWithLlm(llm, ofApp, signal) : await reviewWithBuiltin(ofApp, signal);
    if ('failure' in reviews) return { kind: 'failed', user_id: user, detail: reviews.failure };
    const rows = reviews.map((review) => {
      const { item_kind, app } = ofApp.find(({ item_id }) => item_id === review.item_id) as Item;
      return { user_id: user, week_start: week, judge: judge.id, item_kind, app, ...review };
    });
    await store.insert('meta_score_rows', rows);
  }

  const [fresh] = await store.rows<Summary>(readQuery('learning/sql/meta-summary'), { user, week });
  if (!fresh) return { kind: 'nothing', user_id: user };
  const [stored] = await store.rows<Summary>(`SELECT * FROM meta_reflections WHERE ${ofWeek}`, {
    user,
    week,
  });
  if (stored?.computed_at === fresh.computed_at)
    return { kind: 'completed', summary: { schema_version: SCHEMA_VERSION, ...stored } };

  // Publish before writing the row, so that a crash in between repeats the record instead of losing it.
  const summary = { schema_version: SCHEMA_VERSION, ...fresh };
  await request.publish(summary);
  await store.insert('meta_summary_rows', [fresh]);
  return { kind: 'completed', summary };
}

function newestItems(store: Store, { user, until, items, kinds }: MetaRequest): Promise<Item[]> {
  return store.rows(WITH_VISIBLE_INSIGHTS + readQuery('learning/sql/newest-items'), {
    user,
    items,
    until: new Date(until).toISOString(),
    kinds: kinds.join(','),
  });
}

/** The users who had events in a week, most active first. */
export async function activeUsers(store: Store, week: string, limit: number): Promise<string[]> {
  const rows = await store.rows<{ user_id: string }>(
    `SELECT user_id FROM experiences
     WHERE ${OF_WEEK} AND user_id != '${ANONYMOUS}'
     GROUP BY user_id ORDER BY count() DESC, user_id LIMIT {limit:UInt32}`,
    { ...weekParameters(week), limit },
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

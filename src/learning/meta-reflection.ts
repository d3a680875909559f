import type { MetaReflection } from '../events/insight.js';
import { ANONYMOUS } from '../events/interaction.js';
import { SCHEMA_VERSION } from '../events/result.js';
import { OF_WEEK, weekParameters } from '../metrics/figures.js';
import { byGroup } from '../runtime/groups.js';
import type { Store } from '../store/store.js';
import type { Learner } from './learner.js';
import { reviewWithBuiltin, reviewWithLlm, type Item } from './review.js';
import { VISIBLE_INSIGHTS } from './visibility.js';

export interface MetaRequest {
  user: string;
  week: string;
  /** Only what happened before this counts, so a late run sees what a punctual one would have. */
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

/** Has the judge score a user's newest insights and reflections. What is already scored that week is not scored again. */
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
  // One call for each app, so that nothing crosses from one to another.
  for (const ofApp of byGroup(unscored, ({ app }) => app)) {
    const reviews = llm ? await reviewWithLlm(llm, ofApp, signal) : await reviewWithBuiltin(ofApp, signal);
    if ('failure' in reviews) return { kind: 'failed', user_id: user, detail: reviews.failure };
    const rows = reviews.map((review) => {
      const { item_kind, app } = ofApp.find(({ item_id }) => item_id === review.item_id) as Item;
      return { user_id: user, week_start: week, judge: judge.id, item_kind, app, ...review };
    });
    await store.insert('meta_score_rows', rows);
  }

  // Its time is that of the latest score, so two runs that see the same scores write the same row.
  const [fresh] = await store.rows<Summary>(
    `SELECT {user:String} AS user_id, {week:Date} AS week_start, judge, count() AS items,
       round(avg(helpfulness_score), 12) AS mean_helpfulness, round(avg(clarity_score), 12) AS mean_clarity,
       round(varPopStable(i.confidence), 12) AS insight_confidence_variance, toDateTime64(max(scored_at), 3, 'UTC') AS computed_at
     FROM (SELECT * FROM meta_reflection_scores WHERE ${ofWeek}) AS s
     LEFT JOIN (SELECT insight_id, toNullable(confidence) AS confidence FROM all_insights) AS i ON i.insight_id = s.item_id
     GROUP BY judge ORDER BY computed_at DESC LIMIT 1`,
    { user, week },
  );
  if (!fresh) return { kind: 'nothing', user_id: user };
  const [stored] = await store.rows<Summary>(`SELECT * FROM meta_reflections WHERE ${ofWeek}`, {
    user,
    week,
  });
  if (stored?.computed_at === fresh.computed_at)
    return { kind: 'completed', summary: { schema_version: SCHEMA_VERSION, ...stored } };

  // The row is written last, so that after a crash the record is published again and not never.
  const summary = { schema_version: SCHEMA_VERSION, ...fresh };
  await request.publish(summary);
  await store.insert('meta_summary_rows', [fresh]);
  return { kind: 'completed', summary };
}

function newestItems(store: Store, { user, until, items, kinds }: MetaRequest): Promise<Item[]> {
  return store.rows(
    `SELECT item_id, item_kind, app, request, history, text FROM (
       SELECT insight_id AS item_id, toString(kind) AS item_kind, toString(app) AS app, '' AS request,
         CAST([], 'Array(Tuple(role String, content String))') AS history, wording AS text, assumeNotNull(own_at) AS at
       FROM (${VISIBLE_INSIGHTS}) WHERE own_at IS NOT NULL
       UNION ALL
       SELECT reflection_id, 'reflection', toString(app), assumeNotNull(input_text), history, assumeNotNull(output_text), occurred_at
       FROM experiences
       WHERE user_id = {user:String} AND output_text IS NOT NULL AND occurred_at < parseDateTime64BestEffort({until:String}, 3)
       ORDER BY occurred_at DESC, reflection_id LIMIT {items:UInt32}
     )
     WHERE has(splitByChar(',', {kinds:String}), item_kind)
     ORDER BY at DESC, item_id LIMIT {items:UInt32}`,
    { user, items, until: new Date(until).toISOString(), kinds: kinds.join(',') },
  );
}

/** The most active first. */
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
    const why = outcome.user_id === ANONYMOUS ? ', who is nobody. Name a user, or set DEFAULT_USER_ID' : '';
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

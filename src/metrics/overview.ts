import type { Alert } from '../events/alert.js';
import { addDays } from '../events/week.js';
import type { Store } from '../store/store.js';
import { readAlerts } from './alerts.js';
import type { WeeklyRow } from './weekly.js';

const DAYS_SHOWN = { day: 90, week: 365 };
const WORST_OF_DAYS = 14;

export interface Filters {
  app?: string;
  model?: string;
  judge?: string;
  concern?: string;
  period: 'day' | 'week';
}

/** All that the dashboard shows of the store. */
export interface Overview {
  /** Judges come with the latest in use first. */
  choices: Record<'app' | 'model' | 'judge', string[]>;
  judge: string | undefined;
  /** Without gaps, up to today: a period without traffic has no `figures`. */
  trend: { start: string; figures?: WeeklyRow }[];
  alerts: (Alert & { lesson: string | null })[];
  worst: {
    event_id: string;
    app: string;
    model: string | null;
    occurred_at: string;
    helpfulness: number;
    concerns: string[];
    request: string | null;
  }[];
  insights: {
    summary: string;
    kind: string;
    app: string;
    support: number;
    confidence: number;
    tier: string;
  }[];
}

export async function readOverview(
  store: Store,
  filters: Filters,
  today: { day: string; week: string },
): Promise<Overview> {
  const keys = await store.rows<{ scope: 'app' | 'model' | 'overall'; name: string }>(`
    SELECT scope, if(scope = 'overall', judge, key) AS name FROM weekly_rows FINAL
    WHERE scope IN ('overall', 'app', 'model') AND completed + failed + skipped > 0 AND name != ''
    GROUP BY scope, name ORDER BY if(scope = 'overall', (max(week_start), max(computed_at)), (toDate(0), toDateTime64(0, 3, 'UTC'))) DESC, name LIMIT 1000 BY scope`);
  const named = (scope: string): string[] =>
    keys.filter((key) => key.scope === scope).map(({ name }) => name);
  const choices = { app: named('app'), model: named('model'), judge: named('overall') };
  const { app = '', model = '', concern = '', judge = choices.judge[0], period } = filters;
  if (judge === undefined) return { choices, judge, trend: [], alerts: [], worst: [], insights: [] };

  const parameters = {
    app,
    model,
    judge,
    concern,
    scope: app && model ? 'pair' : app ? 'app' : model ? 'model' : 'overall',
  };
  const rows = await store.rows<WeeklyRow & { start: string }>(
    `SELECT ${period === 'day' ? 'day' : 'week_start'} AS start, * FROM ${period === 'day' ? 'daily' : 'weekly'}_rows FINAL
     WHERE scope = {scope:String} AND judge = {judge:String} AND completed + failed + skipped > 0
       AND key = if(scope = 'pair', toJSONString([{app:String}, {model:String}]), concat({app:String}, {model:String}))
     ORDER BY start`,
    parameters,
  );
  // An event dated in the future must not move the window.
  const latest =
    (rows.findLast(({ start }) => start <= today[period]) ?? rows.at(-1))?.start ?? today[period];
  const trend = [];
  const shown = rows.filter(({ start }) => start > addDays(latest, -DAYS_SHOWN[period]));
  // Long after the last traffic, a few empty periods say as much as all of them.
  const end = [[latest, today[period]].sort()[1] ?? latest, addDays(latest, 28)].sort()[0] ?? latest;
  for (
    let start = shown[0]?.start;
    start !== undefined && start <= end;
    start = addDays(start, period === 'day' ? 1 : 7)
  ) {
    trend.push({ start, figures: shown.find((row) => row.start === start) });
  }

  const worst = await store.rows<Overview['worst'][number]>(
    `SELECT event_id, app, model, occurred_at, helpfulness, concerns, leftUTF8(input_text, 120) AS request FROM reflections
     WHERE judge = {judge:String} AND helpfulness IS NOT NULL AND toDate(occurred_at) >= {from:Date}
       AND {app:String} IN ('', app) AND ({model:String} = '' OR model = {model:String}) AND ({concern:String} = '' OR has(concerns, {concern:String}))
     ORDER BY helpfulness, occurred_at DESC LIMIT ${concern ? 12 : 3} BY concerns LIMIT 12`,
    { ...parameters, from: addDays(latest, -WORST_OF_DAYS) },
  );
  const insights = await store.rows<Overview['insights'][number]>(
    `SELECT summary, kind, app, support, confidence, tier FROM insights
     WHERE kind = 'lesson' AND ({app:String} = '' OR app = {app:String}) ORDER BY support DESC, confidence DESC LIMIT 8`,
    parameters,
  );
  const chosen = { app, model };
  const alerts = (await readAlerts(store))
    .filter(
      (alert) =>
        alert.judge === judge && (chosen[alert.scope] ? chosen[alert.scope] === alert.key : !app && !model),
    )
    .slice(0, 8);
  return {
    choices,
    judge,
    trend,
    worst,
    insights,
    alerts: await Promise.all(
      alerts.map(async (alert) => ({ ...alert, lesson: await lessonOf(store, alert) })),
    ),
  };
}

/** The commonest lesson among the replies behind an alert. */
async function lessonOf(
  store: Store,
  { judge, scope, key, since, noticed_at, concerns }: Alert,
): Promise<string | null> {
  const [row] = await store.rows<{ reusable_lesson: string }>(
    `SELECT reusable_lesson FROM reflections
     WHERE judge = {judge:String} AND ${scope} = {key:String} AND reusable_lesson IS NOT NULL
       AND occurred_at BETWEEN parseDateTime64BestEffort({since:String}) AND parseDateTime64BestEffort({noticed_at:String}) + 300
       AND ({concern:String} = '' OR has(concerns, {concern:String}))
     GROUP BY reusable_lesson ORDER BY count() DESC, reusable_lesson LIMIT 1`,
    { judge, key, since, noticed_at, concern: concerns[0]?.concern ?? '' },
  );
  return row?.reusable_lesson ?? null;
}

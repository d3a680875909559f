import { findAlert, readAlerts, sidesOf, type StoredAlert } from '../alerts/alerts.js';
import { addDays } from '../contract/week.js';
import { paneMetric } from '../figures/compare.js';
import {
  ALL_TIME,
  lowestReplies,
  parametersOf,
  WITH_REPLIES_IN_SLICE,
  type Reply,
} from '../figures/selection.js';
import type { WeeklyRow } from '../figures/weekly.js';
import { readQuery } from '../store/sql.js';
import type { Store } from '../store/store.js';
import type { Overview } from './dashboard/responses.js';

const DAYS_SHOWN = { day: 90, week: 365 };
const WORST_OF_DAYS = 14;
const REPLIES_OF_ALERT = 12;

export interface Filters {
  app?: string;
  model?: string;
  judge?: string;
  concern?: string;
  /** An alert's id. It sets the judge and the app, and its replies are shown in place of the worst. */
  alert?: string;
  period: 'day' | 'week';
}

export async function readOverview(
  store: Store,
  filters: Filters,
  today: { day: string; week: string },
): Promise<Overview> {
  const keys = await store.rows<{ scope: 'app' | 'model' | 'overall'; name: string }>(
    readQuery('http/sql/filter-choices'),
  );
  const named = (scope: string): string[] =>
    keys.filter((key) => key.scope === scope).map(({ name }) => name);
  const choices = { app: named('app'), model: named('model'), judge: named('overall') };
  const opened = filters.alert === undefined ? undefined : await findAlert(store, filters.alert);
  const {
    app = opened?.app ?? '',
    model = '',
    concern = '',
    judge = opened?.judge ?? choices.judge[0],
    period,
  } = filters;
  if (judge === undefined)
    return { choices, judge, app, opened: null, trend: [], alerts: [], worst: [], insights: [] };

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
  // If traffic stopped long ago, show only four weeks of empty periods after it.
  const end = [[latest, today[period]].sort()[1] ?? latest, addDays(latest, 28)].sort()[0] ?? latest;
  for (
    let start = shown[0]?.start;
    start !== undefined && start <= end;
    start = addDays(start, period === 'day' ? 1 : 7)
  ) {
    trend.push({ start, figures: shown.find((row) => row.start === start) });
  }

  const worst = opened
    ? await repliesOf(store, opened)
    : await store.rows<Overview['worst'][number]>(readQuery('http/sql/worst-replies'), {
        ...parameters,
        each: concern ? 12 : 3,
        from: addDays(latest, -WORST_OF_DAYS),
      });
  const insights = await store.rows<Overview['insights'][number]>(
    `SELECT summary, kind, app, support, confidence, tier FROM insights
     WHERE kind = 'lesson' AND ({app:String} = '' OR app = {app:String}) ORDER BY support DESC, confidence DESC LIMIT 8`,
    parameters,
  );
  const alerts = (await readAlerts(store))
    .filter(
      (alert) =>
        alert.judge === judge &&
        (!app || (alert.app ?? app) === app) &&
        (!model || (alert.slice.model ?? model) === model),
    )
    .slice(0, 8);
  return {
    choices,
    judge,
    app,
    opened: opened?.text ?? null,
    trend,
    worst,
    insights,
    alerts: await Promise.all(
      alerts.map(async (alert) => ({ ...alert, lesson: await lessonOf(store, alert) })),
    ),
  };
}

/** The slice's lowest-scoring replies from the start of the incident to its end. */
function repliesOf(store: Store, alert: StoredAlert): Promise<Reply[]> {
  const until = alert.recovered_at === null ? ALL_TIME.until : Date.parse(alert.recovered_at);
  return lowestReplies(
    store,
    alert.judge,
    { ...sidesOf(alert).after, until },
    paneMetric(alert.metric),
    REPLIES_OF_ALERT,
  );
}

/** The commonest lesson among the replies behind an alert. */
async function lessonOf(store: Store, alert: StoredAlert): Promise<string | null> {
  const [row] = await store.rows<{ reusable_lesson: string }>(
    WITH_REPLIES_IN_SLICE + readQuery('http/sql/lesson-of-alert'),
    {
      ...parametersOf(alert.judge, sidesOf(alert).after),
      concern: alert.concerns[0]?.concern ?? '',
    },
  );
  return row?.reusable_lesson ?? null;
}

import { DateTime } from 'luxon';
import { addDays, type Calendar } from '../../contract/week.js';
import type { StoredAlert } from '../../pipeline/alerts/alerts.js';
import { MIN_BASELINE } from '../../pipeline/alerts/window.js';
import {
  describeBias,
  withCorrectedFigures,
  type CorrectedFigures,
} from '../../pipeline/feedback/corrected.js';
import { MAX_MARGIN } from '../../pipeline/figures/compare.js';
import { describeSliceOf } from '../../pipeline/alerts/wording.js';
import { FAILURE_SHARE, paneMetric, STRUGGLE } from '../../pipeline/figures/metric.js';
import {
  readSessionFigures,
  withSessionFigures,
  type SessionFigures,
} from '../../pipeline/sessions/figures.js';
import { readQuery } from '../../platform/store/sql.js';
import type { Store } from '../../platform/store/store.js';
import { alertsIn, type Scope } from './incidents.js';
import type { Estimate, Figures, LessonExample, Overview, TopLesson, Week } from './responses.js';

const VERSION_STARTS = readQuery('queries/sql/version-starts');
const THUMBS = readQuery('queries/sql/thumbs-of-week');
const UNSCORED = readQuery('queries/sql/unscored');

const DAYS_SHOWN = { day: 90, week: 365 };
/** If traffic stopped long ago, the trend shows only this many empty days after it. */
const EMPTY_DAYS_SHOWN = 28;

type Period = keyof typeof DAYS_SHOWN;
type Row = Figures & { start: string };

export async function readOverview(
  store: Store,
  scope: Scope,
  period: Period,
  calendar: Calendar,
): Promise<Overview> {
  const today = { day: calendar.dayOf(Date.now()), week: calendar.weekOf(Date.now()) };
  const rows = await rowsUpTo(store, scope, period, today[period]);
  const weekly = period === 'week' ? rows : await rowsUpTo(store, scope, 'week', today.week);
  const [app, model] = [scope.app || undefined, scope.model || undefined];
  const rated = await withCorrectedFigures(
    store,
    { app, model },
    weekly.filter(({ start }) => addDays(start, 7) > (rows[0]?.start ?? '')).map((row) => ({ ...row, app })),
  );
  const weeks = (await withSessionFigures(store, { app, model }, rated.rows)).map(weekOf);
  const figured = rated.corrected.filter(
    ({ metric, corrected }) => metric === 'helpfulness' && corrected !== null,
  );
  const latest = weeks.at(-1)?.start;
  const ofSessions =
    model || !rows[0]
      ? []
      : await readSessionFigures(store, { period, judge: scope.judge, app, from: rows[0].start });
  return {
    summary:
      describeOpen(await alertsIn(store, scope)) ??
      summaryOf(await describeQuiet(store, scope), weeks, today.week),
    trend: withoutGaps(
      rows.map((row) => ({ ...ofSessions.find(({ day }) => day === row.start), ...row })),
      period,
      today[period],
    ),
    weeks,
    bias: [...new Map(figured.map((row) => [row.app, row])).values()].flatMap(
      (row) => describeBias(row) ?? [],
    ),
    simulated: rated.corrected.some(({ simulated }) => simulated),
    thumbs:
      latest && !model ? await store.row(THUMBS, { ...scope, week: latest }) : { count: 0, share_up: null },
    versions: await store.rows(VERSION_STARTS, { ...scope, zone: calendar.zone }),
    unscored: latest ? await store.rows(UNSCORED, { ...scope, start: calendar.startOf(latest) / 1000 }) : [],
  };
}

export function readTopLessons(store: Store, scope: Scope): Promise<TopLesson[]> {
  return store.rows(readQuery('queries/sql/top-lessons'), scope);
}

export function readLessonExamples(store: Store, id: string): Promise<LessonExample[]> {
  return store.rows(readQuery('queries/sql/lesson-examples'), { id });
}

/** The latest figures. An event that is dated in the future is left out, unless there is nothing else. */
async function rowsUpTo(store: Store, scope: Scope, period: Period, today: string): Promise<Row[]> {
  const { app, model } = scope;
  const rows = await store.rows<Row>(
    `SELECT ${period === 'day' ? 'day' : 'week_start'} AS start, * FROM ${period === 'day' ? 'daily' : 'weekly'}_rows FINAL
     WHERE scope = {scope:String} AND judge = {judge:String} AND completed + failed + skipped > 0
       AND key = if(scope = 'pair', toJSONString([{app:String}, {model:String}]), concat({app:String}, {model:String}))
     ORDER BY start`,
    { ...scope, scope: app && model ? 'pair' : app ? 'app' : model ? 'model' : 'overall' },
  );
  const latest = (rows.findLast(({ start }) => start <= today) ?? rows.at(-1))?.start ?? today;
  return rows.filter(({ start }) => start > addDays(latest, -DAYS_SHOWN[period]) && start <= latest);
}

function withoutGaps(rows: readonly Row[], period: Period, today: string): Overview['trend'] {
  const latest = rows.at(-1)?.start ?? today;
  const [, end = latest] = [latest, today, addDays(latest, EMPTY_DAYS_SHOWN)].sort();
  const trend = [];
  for (
    let start = rows[0]?.start;
    start !== undefined && start <= end;
    start = addDays(start, period === 'day' ? 1 : 7)
  )
    trend.push({ start, figures: rows.find((row) => row.start === start) });
  return trend;
}

function weekOf(row: Row & Partial<CorrectedFigures & SessionFigures>): Week {
  const corrected = (metric: keyof Week['corrected']): Estimate | null => {
    const value = row[`corrected_${metric}`] ?? null;
    const [low = null, high = null] = [row[`corrected_${metric}_low`], row[`corrected_${metric}_high`]];
    return value === null ? null : { value, low, high };
  };
  const { start, ratings = 0 } = row;
  return {
    start,
    figures: row,
    corrected: {
      helpfulness: corrected('helpfulness'),
      clarity: corrected('clarity'),
      resolution: corrected('resolution'),
    },
    sessions: row.ended_sessions ? (row as SessionFigures) : null,
    ratings,
  };
}

/** What it means that no incident of this scope is open. */
async function describeQuiet(store: Store, scope: Scope): Promise<string> {
  const { elsewhere, baseline } = await store.row<Record<'elsewhere' | 'baseline', number>>(
    `WITH days AS (SELECT app, day, sessions FROM daily_metrics_by_app WHERE judge = {judge:String} AND ({app:String} = '' OR app = {app:String}))
     SELECT (SELECT count() FROM alerts WHERE ended_at IS NULL AND ({app:String} = '' OR app = {app:String})) AS elsewhere, max(sessions) AS baseline
     FROM (SELECT sum(sessions) AS sessions FROM days WHERE (SELECT max(day) FROM days WHERE day <= today() + 1) - day BETWEEN 1 AND 28 GROUP BY app)`,
    scope,
  );
  if (elsewhere > 0) return 'An incident is open under another judge or model';
  return baseline < MIN_BASELINE.sessions
    ? 'This judge has too few sessions for alerts'
    : 'No incident is open';
}

function describeOpen(alerts: readonly StoredAlert[]): string | undefined {
  const open = alerts.filter(({ ended_at }) => ended_at === null);
  if (!open[0]) return undefined;
  const { metric, app } = open[0];
  const where = describeSliceOf(open[0]);
  const lead =
    open.length === 1 ? 'One incident is open:' : `${open.length} incidents are open, and in the latest,`;
  return `${lead} ${{ [FAILURE_SHARE]: 'the judge fails on more replies', [STRUGGLE]: 'more users struggle' }[paneMetric(open[0])] ?? `${metric} is down`} in ${app}${where && ` for ${where}`}.`;
}

/** One sentence on how things stand while no incident is open. */
function summaryOf(quiet: string, weeks: readonly Week[], thisWeek: string): string {
  const [latest, previous] = weeks.toReversed();
  const mean = latest?.figures.mean_helpfulness ?? null;
  if (!latest || mean === null) return `${quiet}, and no reply has been scored lately.`;
  const date = DateTime.fromISO(latest.start, { locale: 'en-GB' }).toFormat('d LLLL y');
  const when = latest.start === thisWeek ? 'this week' : `in the week of ${date}, the last with traffic`;
  const before = previous?.start === addDays(latest.start, -7) ? previous.figures : undefined;
  return `${quiet}, and helpfulness is ${mean.toFixed(2)} ${when}${describeChange(latest.figures, before)}.`;
}

/** A change within the two intervals' combined margin could be chance. */
function describeChange(latest: Figures, before: Figures | undefined): string {
  const margin = ({ helpfulness_low, helpfulness_high }: Figures): number =>
    ((helpfulness_high ?? Infinity) - (helpfulness_low ?? 0)) / 2;
  if (before?.mean_helpfulness == null) return '';
  const change = (latest.mean_helpfulness ?? 0) - before.mean_helpfulness;
  const chance = Math.hypot(margin(latest), margin(before));
  if (Math.abs(change) <= Math.max(0.01, chance))
    return chance > MAX_MARGIN
      ? ', with too little data to compare it with the week before'
      : ', with no clear change from the week before';
  return `, ${change > 0 ? 'up' : 'down'} from ${before.mean_helpfulness.toFixed(2)} the week before`;
}

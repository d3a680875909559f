import { SCHEMA_VERSION } from '../../contract/result.js';
import { addDays } from '../../contract/week.js';
import type { WeeklyMetrics } from '../../contract/weekly-metrics.js';
import type { Parameters, Store } from '../../platform/store/store.js';

/** Each breakdown's view, and the columns that tell its rows apart. */
const BREAKDOWNS = {
  none: { view: 'weekly_metrics', columns: [] },
  app: { view: 'weekly_metrics_by_app', columns: ['app'] },
  model: { view: 'weekly_metrics_by_model', columns: ['model'] },
  appAndModel: { view: 'weekly_metrics_by_app_and_model', columns: ['app', 'model'] },
  user: { view: 'weekly_metrics_by_user', columns: ['user_id'] },
  version: { view: 'weekly_metrics_by_version', columns: ['app', 'version'] },
  tag: { view: 'weekly_metrics_by_tag', columns: ['app', 'tag', 'value'] },
  subject: { view: 'weekly_metrics_by_subject', columns: ['app', 'subject', 'name'] },
  criterion: { view: 'weekly_criteria', columns: ['app', 'criterion'] },
} as const;

type Breakdown = (typeof BREAKDOWNS)[keyof typeof BREAKDOWNS];
type KeyColumn = Breakdown['columns'][number];
export type Dimension = 'app' | 'model' | 'user' | 'version' | 'subject' | 'tag' | 'criterion';

export type WeeklyRow = Omit<WeeklyMetrics, 'schema_version' | 'scope' | 'key'> &
  Partial<Record<KeyColumn, string | null>>;

export interface WeeklyQuery {
  by?: Dimension;
  /** These six keep only the rows with this value. `tag` is a tag's name, and `value` is that tag's value. */
  app?: string;
  model?: string;
  version?: string;
  subject?: string;
  tag?: string;
  value?: string;
  from?: string;
  to?: string;
  judge?: string;
  /** Return only this many of the latest weeks that have figures. Future weeks are ignored. */
  weeks?: number;
}

export function breakdownOf({ by, app, model }: WeeklyQuery): Breakdown {
  if (by && by !== 'app' && by !== 'model') return BREAKDOWNS[by];
  const [byApp, byModel] = [by === 'app' || app !== undefined, by === 'model' || model !== undefined];
  if (byApp) return byModel ? BREAKDOWNS.appAndModel : BREAKDOWNS.app;
  return byModel ? BREAKDOWNS.model : BREAKDOWNS.none;
}

export async function readWeekly(
  store: Store,
  query: WeeklyQuery = {},
  page = { limit: 1e9, offset: 0 },
): Promise<WeeklyRow[]> {
  const { source, parameters } = await selectionOf(store, query);
  const order = ['week_start', 'judge', ...breakdownOf(query).columns].join(', ');
  return store.rows(`SELECT * FROM ${source} ORDER BY ${order} LIMIT {limit:UInt32} OFFSET {offset:UInt32}`, {
    ...parameters,
    ...page,
  });
}

/** The past weeks that have no events, starting from the first week that the query matches. */
export async function weeksWithoutTraffic(
  store: Store,
  query: WeeklyQuery,
  thisWeek: string,
): Promise<string[]> {
  const { app, model, from, to, judge, weeks } = query;
  const { source, parameters } = await selectionOf(store, { app, model, from, to, judge, weeks });
  const rows = await store.rows<{ week_start: string }>(
    `SELECT DISTINCT week_start FROM ${source} ORDER BY week_start`,
    parameters,
  );
  const quiet = [];
  for (
    let week = rows[0]?.week_start ?? thisWeek;
    week < thisWeek && week <= (to ?? thisWeek);
    week = addDays(week, 7)
  ) {
    if (!rows.some(({ week_start }) => week_start === week)) quiet.push(week);
  }
  return quiet;
}

async function selectionOf(
  store: Store,
  query: WeeklyQuery,
): Promise<{ source: string; parameters: Parameters }> {
  const { judge = '', weeks, app, model, version, subject, tag, value } = query;
  // ClickHouse's dates end in 2149, and a date outside its range would wrap around.
  const clamp = (date: string): string => [date, '2000-01-01', '2100-01-01'].sort()[1] ?? date;
  const parameters = { judge, from: clamp(query.from ?? ''), to: clamp(query.to ?? '9999') };
  const chosen =
    "({judge:String} = '' OR judge = {judge:String}) AND week_start BETWEEN {from:Date} AND {to:Date}";
  if (weeks) {
    const latest = await store.rows<{ week_start: string }>(
      `SELECT DISTINCT week_start FROM weekly_metrics
       WHERE ${chosen} AND week_start <= today() + 1 ORDER BY week_start DESC LIMIT {weeks:UInt32}`,
      { ...parameters, weeks },
    );
    parameters.from = latest.at(-1)?.week_start ?? '2100-01-01';
    parameters.to = latest[0]?.week_start ?? '2000-01-01';
  }
  const filters = Object.entries({ app, model, version, subject, tag, value }).flatMap(([column, wanted]) =>
    wanted === undefined ? [] : [[column, wanted] as const],
  );
  const conditions = [chosen, ...filters.map(([column]) => `ifNull(${column}, '') = {${column}:String}`)];
  return {
    source: `${breakdownOf(query).view} WHERE ${conditions.join(' AND ')}`,
    parameters: { ...parameters, ...Object.fromEntries(filters) },
  };
}

/** One week's rows for the weekly topic. It has only the three scopes that its subscribers know. */
export async function readPublishable(store: Store, week: string): Promise<WeeklyMetrics[]> {
  const rows = await store.rows<Omit<WeeklyMetrics, 'schema_version'>>(
    `SELECT * EXCEPT day FROM weekly_rows FINAL
     WHERE scope IN ('overall', 'app', 'model') AND week_start = {week:Date}`,
    { week },
  );
  return rows.map((row) => ({ schema_version: SCHEMA_VERSION, ...row }));
}

/** Whether each of the query's rows is about one whole app, or about all apps. */
export function coversWholeApps(query: WeeklyQuery): boolean {
  return breakdownOf(query).columns.every((column) => column === 'app');
}

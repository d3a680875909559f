import { SCHEMA_VERSION } from '../contract/result.js';
import { addDays } from '../contract/week.js';
import type { WeeklyMetrics } from '../contract/weekly-metrics.js';
import type { Parameters, Store } from '../store/store.js';

export const DIMENSIONS = { app: 'app', model: 'model', user: 'user_id' } as const;
export type Dimension = keyof typeof DIMENSIONS;

export type WeeklyRow = Omit<WeeklyMetrics, 'schema_version' | 'scope' | 'key'> &
  Partial<Record<(typeof DIMENSIONS)[Dimension], string | null>>;

export interface WeeklyQuery {
  by?: Dimension;
  /** Return only this value of the `by` dimension. */
  key?: string;
  from?: string;
  to?: string;
  judge?: string;
  /** Return only this many of the latest weeks that have figures. Future weeks are ignored. */
  weeks?: number;
}

export function readWeekly(
  store: Store,
  query: WeeklyQuery = {},
  page = { limit: 1e9, offset: 0 },
): Promise<WeeklyRow[]> {
  const { source, parameters } = selectionOf(query);
  return store.rows(
    `SELECT * FROM ${source} ORDER BY week_start, judge${query.by ? `, ${DIMENSIONS[query.by]}` : ''} LIMIT {limit:UInt32} OFFSET {offset:UInt32}`,
    { ...parameters, ...page },
  );
}

/** The past weeks that have no events, starting from the first week that the query matches. */
export async function weeksWithoutTraffic(
  store: Store,
  query: WeeklyQuery,
  thisWeek: string,
): Promise<string[]> {
  const { source, parameters } = selectionOf(query);
  const rows = await store.rows<{ week_start: string }>(
    `SELECT DISTINCT week_start FROM ${source} ORDER BY week_start`,
    parameters,
  );
  const quiet = [];
  for (
    let week = rows[0]?.week_start ?? thisWeek;
    week < thisWeek && week <= (query.to ?? thisWeek);
    week = addDays(week, 7)
  ) {
    if (!rows.some(({ week_start }) => week_start === week)) quiet.push(week);
  }
  return quiet;
}

function selectionOf({ by, key, judge = '', weeks, from = '2000-01-01', to = '2100-01-01' }: WeeklyQuery): {
  source: string;
  parameters: Parameters;
} {
  const chosen =
    "({judge:String} = '' OR judge = {judge:String}) AND toString(week_start) BETWEEN {from:String} AND {to:String}";
  const latest = `AND week_start IN (SELECT DISTINCT week_start FROM weekly_metrics
    WHERE ${chosen} AND week_start <= today() + 1 ORDER BY week_start DESC LIMIT {weeks:UInt32})`;
  const source = `weekly_metrics${by ? `_by_${by}` : ''}
    WHERE ${chosen} ${by && key !== undefined ? `AND ${DIMENSIONS[by]} = {key:String}` : ''}
    ${weeks ? latest : ''}`;
  return { source, parameters: { judge, weeks: weeks ?? 0, from, to, key: key ?? '' } };
}

/** The rows that belong on the weekly topic. Per-user rows are never published. */
export async function readPublishable(store: Store): Promise<WeeklyMetrics[]> {
  const rows = await store.rows<Omit<WeeklyMetrics, 'schema_version'>>(
    "SELECT * FROM weekly_rows FINAL WHERE scope IN ('overall', 'app', 'model') ORDER BY week_start",
  );
  return rows.map((row) => ({ schema_version: SCHEMA_VERSION, ...row }));
}

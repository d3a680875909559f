import { SCHEMA_VERSION } from '../events/result.js';
import type { WeeklyMetrics } from '../events/weekly-metrics.js';
import type { Store } from '../store/store.js';

export const DIMENSIONS = { app: 'app', model: 'model', user: 'user_id' } as const;
export type Dimension = keyof typeof DIMENSIONS;

export type WeeklyRow = Omit<WeeklyMetrics, 'schema_version' | 'scope' | 'key'> &
  Partial<Record<(typeof DIMENSIONS)[Dimension], string | null>>;

export interface WeeklyQuery {
  by?: Dimension;
  judge?: string;
  /** Only the latest weeks that have figures. */
  weeks?: number;
}

export function readWeekly(store: Store, { by, judge, weeks }: WeeklyQuery = {}): Promise<WeeklyRow[]> {
  const ofJudge = "({judge:String} = '' OR judge = {judge:String})";
  return store.rows(
    `SELECT * FROM weekly_metrics${by ? `_by_${by}` : ''}
     WHERE ${ofJudge} AND week_start IN (
       SELECT DISTINCT week_start FROM weekly_metrics WHERE ${ofJudge} ORDER BY week_start DESC LIMIT {weeks:UInt32}
     )
     ORDER BY week_start, judge${by ? `, ${DIMENSIONS[by]}` : ''}`,
    { judge: judge ?? '', weeks: weeks ?? 10_000 },
  );
}

/** What the weekly topic should hold. A user's row is never among it. */
export async function readPublishable(store: Store): Promise<WeeklyMetrics[]> {
  const rows = await store.rows<Omit<WeeklyMetrics, 'schema_version'>>(
    "SELECT * FROM weekly_rows FINAL WHERE scope IN ('overall', 'app', 'model') ORDER BY week_start",
  );
  return rows.map((row) => ({ schema_version: SCHEMA_VERSION, ...row }));
}

// Reads the daily and weekly figures of whole sessions.
import { z } from 'zod';
import type { Store } from '../../platform/store/store.js';
import { breakdownOf, coversWholeApps, type WeeklyQuery } from '../figures/weekly.js';

const figure = z.number().nullable();

export const sessionFiguresSchema = z.object({
  ended_sessions: z.int().describe('The sessions with a verdict that ended in the week.'),
  scored_sessions: z.int().describe('Those among them that have a resolution.'),
  mean_resolution: figure,
  resolution_low: figure,
  resolution_high: figure,
  struggle_share: figure.describe('The share of those sessions with a signal.'),
  struggle_low: figure,
  struggle_high: figure,
  session_cost_usd: figure,
});
export type SessionFigures = z.infer<typeof sessionFiguresSchema>;

interface Key {
  week_start: string;
  judge: string;
  app?: string | null;
}

const NONE = {
  ...Object.fromEntries(Object.keys(sessionFiguresSchema.shape).map((name) => [name, null])),
  ended_sessions: 0,
  scored_sessions: 0,
};

/** The figures of one app, of each app if `app` is empty, or of all apps together if it is unset. */
export function readSessionFigures(
  store: Store,
  { period, judge = '', app, from }: { period: 'day' | 'week'; judge?: string; app?: string; from: string },
): Promise<(SessionFigures & Key & { day: string })[]> {
  return store.rows(
    `SELECT sessions AS ended_sessions, scored AS scored_sessions, * EXCEPT (period, sessions, scored) FROM session_figures
     WHERE period = {period:String} AND day >= {from:Date} AND ({judge:String} = '' OR judge = {judge:String})
       AND if({together:UInt8}, app IS NULL, app IS NOT NULL AND ({app:String} = '' OR app = {app:String})) ORDER BY day`,
    { period, judge, from, app: app ?? '', together: Number(app === undefined) },
  );
}

/** Adds them to weekly rows that cover whole apps, if any of those weeks has some. */
export async function withSessionFigures<Row extends Key>(
  store: Store,
  query: WeeklyQuery,
  rows: readonly Row[],
): Promise<(Row & Partial<SessionFigures>)[]> {
  if (!rows[0] || !coversWholeApps(query)) return [...rows];
  const app = breakdownOf(query).columns.length > 0 ? (query.app ?? '') : undefined;
  const keyOf = (row: Key): string => JSON.stringify([row.week_start, row.judge, row.app ?? null]);
  const found = new Map(
    (await readSessionFigures(store, { period: 'week', app, from: rows[0].week_start })).map((row) => [
      keyOf(row),
      row,
    ]),
  );
  return rows.map((row) =>
    found.size > 0 ? { ...row, ...sessionFiguresSchema.parse(found.get(keyOf(row)) ?? NONE) } : row,
  );
}

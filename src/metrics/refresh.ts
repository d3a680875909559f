import type { Calendar } from '../events/week.js';
import type { Store } from '../store/store.js';
import { weekTimezone } from '../store/reflections.js';
import { RECOMPUTE_WEEK, weekParameters } from './figures.js';

export interface WeekState {
  week_start: string;
  revision: number;
  /** The weekly rows do not yet reflect this revision. */
  stale: boolean;
  closed: boolean;
  frozen: boolean;
}

export function weekStates(store: Store): Promise<WeekState[]> {
  return store.rows(`
    SELECT week_start, sum(marks) AS revision, toBool(max(iced)) AS frozen,
      toBool(revision > max(computed) AND NOT frozen) AS stale, toBool(max(shut)) AS closed
    FROM (
      SELECT week_start, marks, 0 AS computed, 0 AS shut, 0 AS iced FROM week_changes
      UNION ALL
      SELECT week_start, 0, revision, closed, frozen FROM week_states
    )
    GROUP BY week_start ORDER BY week_start`);
}

/** The open weeks whose grace has passed. */
export function weeksDue(
  states: readonly WeekState[],
  calendar: Calendar,
  graceHours: number,
  now: number,
): string[] {
  return states
    .filter(({ week_start, closed }) => !closed && calendar.endOf(week_start) + graceHours * 3_600_000 <= now)
    .map(({ week_start }) => week_start);
}

/** Recomputes the weeks that changed, and those in `closing`. Safe to repeat, and to run twice at once. */
export async function refreshWeeks(
  store: Store,
  states: readonly WeekState[],
  closing: readonly string[],
): Promise<void> {
  for (const { week_start, revision, stale, closed: wasClosed } of states) {
    const closed = Number(wasClosed || closing.includes(week_start));
    if (!stale && closed === Number(wasClosed)) continue;
    const zone = (await weekTimezone(store)) ?? 'UTC';
    for (const statement of RECOMPUTE_WEEK)
      await store.run(statement, { ...weekParameters(week_start), zone, revision, closed });
    await store.insert('week_states', [{ week_start, revision, closed }]);
  }
}

import type { Calendar } from '../contract/week.js';
import { readQuery } from '../store/sql.js';
import type { Store } from '../store/store.js';
import { weekTimezone } from '../store/week-timezone.js';
import { RECOMPUTE_WEEK, weekParameters } from './figures.js';

const WEEK_STATES = readQuery('figures/week-states');

export interface WeekState {
  week_start: string;
  revision: number;
  /** True if the weekly figures were computed from an older revision. */
  stale: boolean;
  closed: boolean;
  frozen: boolean;
}

export function weekStates(store: Store): Promise<WeekState[]> {
  return store.rows(WEEK_STATES);
}

/** The open weeks whose grace period has ended. */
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

/**
 * One pass of the aggregator. It returns the weeks' states afterwards. `weeksToClose` is given the open
 * weeks whose grace period is over, and picks those that have all their events by now.
 */
export async function refreshFigures(
  store: Store,
  calendar: Calendar,
  graceHours: number,
  weeksToClose: (due: string[]) => Promise<string[]> | string[],
): Promise<WeekState[]> {
  const states = await weekStates(store);
  const closing = await weeksToClose(weeksDue(states, calendar, graceHours, Date.now()));
  if (closing.length === 0 && !states.some(({ stale }) => stale)) return states;
  // Rows may have arrived while we were deciding to close a week, and they must be in its closed figures.
  await refreshWeeks(store, closing.length > 0 ? await weekStates(store) : states, closing);
  return weekStates(store);
}

/** Recomputes the stale weeks and those in `closing`. It is idempotent, and safe to run concurrently. */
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

/**
 * Marks weeks as stale. Call it after the change is written. A materialized view cannot do this job: its mark
 * could become visible before the rows, and a refresh would then clear the mark without seeing them.
 */
export async function markWeeksChanged(store: Store, weeks: readonly string[]): Promise<void> {
  await store.insert(
    'week_changes',
    [...new Set(weeks)].map((week_start) => ({ week_start, marks: 1 })),
  );
}

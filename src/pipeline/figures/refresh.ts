import type { Calendar } from '../../contract/week.js';
import { readQuery } from '../../platform/store/sql.js';
import type { Store } from '../../platform/store/store.js';
import { weekTimezone } from '../../platform/store/week-timezone.js';
import { refreshWeek } from './refresh-week.js';

const WEEK_STATES = readQuery('pipeline/figures/sql/week-states');

export interface WeekState {
  week_start: string;
  /** It goes up with each change to the week's rows. */
  revision: number;
  /** True if the week has changes that its figures do not show yet. */
  stale: boolean;
  /** True if all its panes must be computed, as after an upgrade from a release without panes. */
  needs_rebuild: boolean;
  refreshed_at: string;
  /** No more events are expected. */
  closed: boolean;
  /** Retention has deleted the week's rows, so its figures can no longer change. */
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

export interface Rebuilding {
  /** Called before all of a week's panes are computed, which is slow. Returning false leaves that week to a later pass. */
  beforeRebuild?: (week: string, weeksLeft: number) => boolean;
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
  rebuilding?: Rebuilding,
): Promise<WeekState[]> {
  const states = await weekStates(store);
  const closing = await weeksToClose(weeksDue(states, calendar, graceHours, Date.now()));
  if (closing.length === 0 && !states.some(({ stale }) => stale)) return states;
  await refreshWeeks(store, states, closing, rebuilding);
  return weekStates(store);
}

/** Refreshes the stale weeks and closes those in `closing`, newest first. It is safe to run concurrently. */
export async function refreshWeeks(
  store: Store,
  states: readonly WeekState[],
  closing: readonly string[],
  { beforeRebuild }: Rebuilding = {},
): Promise<void> {
  const zone = (await weekTimezone(store)) ?? 'UTC';
  let weeksLeft = states.filter(({ needs_rebuild }) => needs_rebuild).length;
  for (const { week_start: week, stale, closed, needs_rebuild } of states.toReversed()) {
    const closes = !closed && closing.includes(week);
    if (needs_rebuild && beforeRebuild?.(week, weeksLeft--) === false && !closes) continue;
    if (stale || closes) await refreshWeek(store, { week, zone }, closes);
  }
}

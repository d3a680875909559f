// Looks at the replies behind one side of a comparison.
import { DAY_MS } from '../../contract/week.js';
import { readQuery } from '../../platform/store/sql.js';
import type { Parameters, Store } from '../../platform/store/store.js';
import { FAILURE_SHARE, isOfSessions, riseIsWorse } from './metric.js';
import { recordOf, type Slice } from './slice.js';

/** Goes in front of a query that reads `replies_in_slice`. */
export const WITH_REPLIES_IN_SLICE = `WITH replies_in_slice AS (\n${readQuery('pipeline/figures/sql/replies-in-slice')})\n`;
const REPLIES_WITH_SUBJECTS = readQuery('pipeline/figures/sql/replies-with-subjects');
const SESSIONS_BY_DAY = readQuery('pipeline/figures/sql/sessions-by-day');
const LOWEST_REPLIES = WITH_REPLIES_IN_SLICE + readQuery('pipeline/figures/sql/lowest-replies');

/** Completes a query that reads `replies_with_subjects`. Left to itself, ClickHouse would hold the replies in memory for the join. */
export const withSubjects = (query: string): string =>
  `${WITH_REPLIES_IN_SLICE}, replies_with_subjects AS (\n${REPLIES_WITH_SUBJECTS})\n${query}\nSETTINGS query_plan_join_swap_table = 'false'`;

/** A slice's traffic from `from` up to `until`, in epoch milliseconds. */
export interface Selection {
  slice: Slice;
  from: number;
  until: number;
  /** Ranges of epoch seconds to leave out. */
  gaps?: readonly number[][];
}

export const ALL_TIME = { from: Date.UTC(2000, 0), until: Date.UTC(2100, 0) };

/** The same traffic, in a period that leaves out the weeks before and after its version or model was in use. */
export async function inWeeksOfUse(store: Store, selection: Selection): Promise<Selection> {
  const dimension = ['version', 'model'].find((name) => selection.slice.get(name));
  if (dimension === undefined) return selection;
  // The margins allow for any time zone, and for a session that ends on the day after a reply.
  const [weeks] = await store.rows<{ first: string; last: string }>(
    `SELECT min(week_start) - 2 AS first, max(week_start) + 9 AS last FROM weekly_metrics_by_${dimension}
     WHERE ${dimension} = {value:String} HAVING count() > 0`,
    { value: selection.slice.get(dimension) ?? '' },
  );
  if (!weeks) return selection;
  return {
    ...selection,
    from: Math.max(selection.from, Date.parse(weeks.first)),
    until: Math.min(selection.until, Date.parse(weeks.last)),
  };
}

/** The parameters of `replies_in_slice`, for completed reflections, or for whole sessions if the metric is theirs. */
export function parametersOf(
  judge: string,
  { slice, from, until, gaps = [] }: Selection,
  metric = 'helpfulness',
): Parameters {
  const seconds = (time: number): number =>
    Math.ceil(Math.min(Math.max(time, ALL_TIME.from), ALL_TIME.until) / 1000);
  return {
    judge,
    type: 'reflection_completed',
    metric,
    source: isOfSessions(metric) ? 'sessions_as_replies' : 'reflections',
    slice: JSON.stringify(recordOf(slice)),
    start: seconds(from),
    stop: seconds(until),
    gaps: JSON.stringify(gaps),
  };
}

/** For `failure_share`, these are the latest replies that the judge failed on. */
export function lowestReplies(
  store: Store,
  judge: string,
  selection: Selection,
  metric: string,
  limit: number,
): Promise<{ event_id: string; merit: number }[]> {
  const type = `reflection_${metric === FAILURE_SHARE ? 'failed' : 'completed'}`;
  return store.rows(LOWEST_REPLIES, {
    ...parametersOf(judge, selection, metric),
    type,
    limit,
    sign: riseIsWorse(metric) ? -1 : 1,
  });
}

export interface Day {
  /** In epoch milliseconds, as are the times at which its first and last sessions began. */
  start: number;
  first: number;
  last: number;
  sessions: number;
  /** The sum of the sessions' means. */
  total: number;
}

/** A selection's sessions in each 24 hours before and after `origin`. */
export function sessionsByDay(
  store: Store,
  judge: string,
  selection: Selection,
  { metric, origin }: { metric: string; origin: number },
): Promise<Day[]> {
  const offset = Math.floor((origin % DAY_MS) / 1000);
  return store.rows(SESSIONS_BY_DAY, { ...parametersOf(judge, selection), metric, offset });
}

import { addDays, type Calendar } from '../events/week.js';
import type { Store } from '../store/store.js';

export interface WeekState {
  week_start: string;
  revision: number;
  /** The weekly rows do not yet reflect this revision. */
  stale: boolean;
  closed: boolean;
}

export function weekStates(store: Store): Promise<WeekState[]> {
  return store.rows(`
    SELECT week_start, sum(marks) AS revision, toBool(revision > max(computed)) AS stale, toBool(max(shut)) AS closed
    FROM (
      SELECT week_start, marks, 0 AS computed, 0 AS shut FROM week_changes
      UNION ALL
      SELECT week_start, 0, revision, closed FROM week_states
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
    // In any zone, the week lies within these UTC days.
    const days = { firstDay: addDays(week_start, -1), lastDay: addDays(week_start, 7) };
    await store.run(RECOMPUTE_WEEK, { week: week_start, ...days, closed });
    await store.insert('week_states', [{ week_start, revision, closed }]);
  }
}

/**
 * Writes only the rows whose figures changed. Rounding to 12 places keeps the order in which threads
 * add up from looking like a change.
 */
const RECOMPUTE_WEEK = `
  INSERT INTO weekly_rows
  WITH
    present AS (
      SELECT * FROM weekly_rows FINAL
      WHERE scope IN ('overall', 'app', 'model', 'user') AND week_start = {week:Date}
    ),
    recomputed AS (
      SELECT
        scope, {week:Date} AS week_start, judge, key,
        countIf(type = 'reflection_completed') AS completed,
        countIf(type = 'reflection_failed') AS failed,
        countIf(type = 'reflection_skipped') AS skipped,
        round(avg(helpfulness), 12) AS mean_helpfulness,
        round(avg(clarity), 12) AS mean_clarity,
        round(avg(alignment_score), 12) AS mean_alignment,
        round(avg(confidence), 12) AS mean_confidence,
        round(varPopStable(confidence), 12) AS confidence_variance,
        toBool({closed:UInt8}) AS closed
      FROM (
        SELECT scope, judge, key, type, helpfulness, clarity, alignment_score, confidence
        FROM reflection_rows FINAL
        ARRAY JOIN ['overall', 'app', 'model', 'user'] AS scope, ['', app, ifNull(model, ''), user_id] AS key
        WHERE toDate(occurred_at) BETWEEN {firstDay:Date} AND {lastDay:Date} AND week_start = {week:Date}
        UNION ALL
        -- A key that has lost all its events gets a row of zeros.
        SELECT scope, judge, key, '', NULL, NULL, NULL, NULL FROM present
      )
      GROUP BY scope, judge, key
    )
  SELECT *, greatest(now64(3, 'UTC'), (SELECT addMilliseconds(max(computed_at), 1) FROM present))
  FROM (SELECT * FROM recomputed EXCEPT SELECT * EXCEPT computed_at FROM present)`;

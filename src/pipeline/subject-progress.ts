// How far the subjects role has come, which the role writes and alerts wait for.
import type { Store } from '../platform/store/store.js';

export interface SubjectProgress {
  /** The role is running, has its model, and is not far behind. */
  isHealthy: boolean;
  /** For each week, the revision up to which its sessions have been given subjects. */
  revisions: Map<string, number>;
}

interface Week {
  week_start: string;
  revision: number;
  frozen: boolean;
}

export async function readSubjectProgress(store: Store): Promise<SubjectProgress> {
  const { isHealthy, weeks } = await store.row<{ isHealthy: boolean; weeks: [string, number][] }>(
    `SELECT toBool((SELECT max(healthy_until) FROM subject_heartbeats FINAL) > now()) AS isHealthy, groupArray((week_start, done)) AS weeks
     FROM (SELECT week_start, max(revision) AS done FROM subject_progress GROUP BY week_start)`,
  );
  return { isHealthy, revisions: new Map(weeks) };
}

/** The weeks that have changed since the role looked at them, each with the revision that it saw. */
export function weeksWaiting<W extends Week>(
  weeks: readonly W[],
  { revisions }: SubjectProgress,
): (W & { done: number })[] {
  return weeks
    .map((week) => ({ ...week, done: revisions.get(week.week_start) ?? 0 }))
    .filter(({ revision, done, frozen }) => revision > done && !frozen);
}

/** The start of each pane that may have sessions whose subjects are still to come, earliest first. */
export async function panesWaiting(
  store: Store,
  weeks: readonly Week[],
  progress: SubjectProgress,
): Promise<number[]> {
  const waiting = weeksWaiting(weeks, progress).map(({ week_start, done }) => [week_start, done]);
  if (waiting.length === 0) return [];
  const rows = await store.rows<{ time: number }>(
    `WITH JSONExtract({waiting:String}, 'Array(Tuple(Date, UInt64))') AS weeks
     SELECT DISTINCT 900000 * pane AS time FROM panes
     WHERE week_start IN (SELECT arrayJoin(weeks).1) AND revision > transform(week_start, weeks.1, weeks.2, 0) ORDER BY time`,
    { waiting: JSON.stringify(waiting) },
  );
  return rows.map(({ time }) => time);
}

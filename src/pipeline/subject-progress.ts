// How far the subjects role has come, which the role writes and alerts wait for.
import type { Store } from '../platform/store/store.js';

const PANE_MS = 900_000;
/** So many panes in hours that were checked before are an import, and not a few late events. */
const PANES_OF_AN_IMPORT = 48;
const MAX_WAIT_MS = 30 * 60_000;

export interface SubjectProgress {
  /** The role is running and has its model. */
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
async function panesWaiting(
  store: Store,
  weeks: readonly Week[],
  progress: SubjectProgress,
): Promise<number[]> {
  const waiting = weeksWaiting(weeks, progress).map(({ week_start, done }) => [week_start, done]);
  if (waiting.length === 0) return [];
  const rows = await store.rows<{ time: number }>(
    `WITH JSONExtract({waiting:String}, 'Array(Tuple(Date, UInt64))') AS weeks
     SELECT DISTINCT ${PANE_MS} * pane AS time FROM panes
     WHERE week_start IN (SELECT arrayJoin(weeks).1) AND revision > transform(week_start, weeks.1, weeks.2, 0) ORDER BY time`,
    { waiting: JSON.stringify(waiting) },
  );
  return rows.map(({ time }) => time);
}

export interface SubjectWait {
  /** Alerts check no hour that ends after this time. */
  heldAt: number;
  /** Some sessions have no subject, and alerts do not wait for them. */
  isLacking: boolean;
}

/** Decides how long alerts wait for the subjects role. Late events may never stop coming, so no wait is without end. */
export class SubjectWaiter {
  /** The weeks and the event clock at the moment `since`, which the role has yet to catch up with. */
  #goal: { weeks: readonly Week[]; time: number; since: number } | undefined;
  /** The event clock of the last goal that was reached. */
  #reached = 0;
  #importSince = Infinity;

  constructor(private readonly now: () => number = () => performance.now()) {}

  /** `progress` must have been read before the weeks' panes were last refreshed. */
  async wait(
    store: Store,
    weeks: readonly Week[],
    progress: SubjectProgress,
    time: number,
  ): Promise<SubjectWait> {
    const [now, panes] = [this.now(), await panesWaiting(store, weeks, progress)];
    if (this.#goal && weeksWaiting(this.#goal.weeks, progress).length === 0)
      [this.#reached, this.#goal] = [this.#goal.time, undefined];
    if (panes.length === 0 || !progress.isHealthy) this.#goal = undefined;
    else this.#goal ??= { weeks, time, since: now };
    if (!this.#goal || now - this.#goal.since > MAX_WAIT_MS) {
      this.#importSince = Infinity;
      return { heldAt: Infinity, isLacking: panes.length > 0 };
    }
    this.#importSince = panes.length >= PANES_OF_AN_IMPORT ? Math.min(this.#importSince, now) : Infinity;
    const holdsAll = this.#importSince <= now && now - this.#importSince <= MAX_WAIT_MS;
    return {
      heldAt: panes.find((start) => holdsAll || start + PANE_MS > this.#reached) ?? Infinity,
      isLacking: false,
    };
  }
}

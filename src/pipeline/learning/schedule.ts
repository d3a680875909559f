import { Cron } from 'croner';
import type { Store } from '../../platform/store/store.js';

/** After a long downtime, at most this many missed runs are caught up. */
const MAX_MISSED = 8;
/** The wait before each retry of a run that failed. After the last retry, the run is given up. */
const RETRY_AFTER_HOURS = [1, 6, 24];
const HOUR_MS = 3_600_000;

/** A run that `failed` is retried later. One that was `interrupted` is still due, for whoever leads next. */
export type RunOutcome = 'done' | 'failed' | 'interrupted';

export interface Job {
  name: string;
  /** A cron pattern, or `off`. */
  pattern: string;
  /** `dueAt` holds the scheduled times that have passed since the last run, oldest first. */
  run(dueAt: number[]): Promise<RunOutcome>;
}

/** Runs a job if it is due. The last run is kept in the store, so a restart or a new leader can catch up. */
export async function runIfDue(store: Store, job: Job, timezone: string, now: number): Promise<void> {
  if (job.pattern === 'off') return;
  const [last] = await store.rows<{ due_at: string }>(
    'SELECT due_at FROM job_runs FINAL WHERE job = {job:String}',
    { job: job.name },
  );
  const record = (name: string): Promise<void> =>
    store.insert('job_runs', [{ job: name, due_at: new Date(now).toISOString() }]);
  // A new store has no missed runs to catch up on.
  if (!last) return record(job.name);

  const cron = new Cron(job.pattern, { timezone });
  if ((cron.nextRun(new Date(last.due_at))?.getTime() ?? Infinity) > now) return;
  const dueAt = cron
    .previousRuns(MAX_MISSED, new Date(now + 1000))
    .map((date) => date.getTime())
    .filter((time) => time > Date.parse(last.due_at) && time <= now)
    .reverse();
  const latest = dueAt.at(-1);
  if (latest === undefined) return;

  // Each failure is a row of its own, so that neither a restart nor a new leader starts the count again.
  const failurePrefix = `${job.name} failure `;
  const failures = await store.rows<{ due_at: string }>(
    `SELECT due_at FROM job_runs FINAL
     WHERE startsWith(job, {failurePrefix:String}) AND toUnixTimestamp64Milli(due_at) >= {latest:Int64}
     ORDER BY due_at DESC`,
    { failurePrefix, latest },
  );
  const waitHours = RETRY_AFTER_HOURS[failures.length - 1] ?? 0;
  if (failures[0] && now < Date.parse(failures[0].due_at) + waitHours * HOUR_MS) return;

  const outcome = await job.run(dueAt);
  if (outcome === 'interrupted') return;
  const retries = outcome === 'failed' && failures.length < RETRY_AFTER_HOURS.length;
  await record(retries ? `${failurePrefix}${failures.length + 1}` : job.name);
}

/** The milliseconds until the next job is due. */
export function untilNext(jobs: readonly Job[], timezone: string): number {
  const waits = jobs
    .filter(({ pattern }) => pattern !== 'off')
    .map(({ pattern }) => new Cron(pattern, { timezone }).msToNext() ?? Infinity);
  return Math.min(...waits);
}

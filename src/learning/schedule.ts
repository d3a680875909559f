import { Cron } from 'croner';
import type { Store } from '../store/store.js';

/** After a long downtime, at most this many missed runs are caught up. */
const MAX_MISSED = 8;

export interface Job {
  name: string;
  /** A cron pattern, or `off`. */
  pattern: string;
  /** `dueAt` holds the scheduled times that have passed since the last run, oldest first. */
  run(dueAt: number[]): Promise<void>;
}

/** Runs a job if it is due. The last run is kept in the store, so a restart or a new leader can catch up. */
export async function runIfDue(store: Store, job: Job, timezone: string, now: number): Promise<void> {
  if (job.pattern === 'off') return;
  const [last] = await store.rows<{ due_at: string }>(
    'SELECT due_at FROM job_runs FINAL WHERE job = {job:String}',
    { job: job.name },
  );
  const record = (time: number): Promise<void> =>
    store.insert('job_runs', [{ job: job.name, due_at: new Date(time).toISOString() }]);
  // A new store has no missed runs to catch up on.
  if (!last) return record(now);

  const cron = new Cron(job.pattern, { timezone });
  if ((cron.nextRun(new Date(last.due_at))?.getTime() ?? Infinity) > now) return;
  const dueAt = cron
    .previousRuns(MAX_MISSED, new Date(now + 1000))
    .map((date) => date.getTime())
    .filter((time) => time > Date.parse(last.due_at) && time <= now)
    .reverse();
  if (dueAt.length === 0) return;
  await job.run(dueAt);
  await record(now);
}

/** The milliseconds until the next job is due. */
export function untilNext(jobs: readonly Job[], timezone: string): number {
  const waits = jobs
    .filter(({ pattern }) => pattern !== 'off')
    .map(({ pattern }) => new Cron(pattern, { timezone }).msToNext() ?? Infinity);
  return Math.min(...waits);
}

import { performance } from 'node:perf_hooks';
import { setTimeout as sleep } from 'node:timers/promises';
import { FatalError, isBug, messageOf, RefusedError } from './errors.js';
import { Health } from './health.js';
import type { Log } from './log.js';

/** What every long-running part is given. */
export interface Runtime {
  log: Log;
  health: Health;
  /** Stops the service with a failure. */
  crash: (error: unknown) => void;
}

/** `crashed` rejects on the first crash, and never resolves. */
export function createRuntime(log: Log): { runtime: Runtime; crashed: Promise<never> } {
  const runtime: Runtime = { log, health: new Health(log), crash: () => undefined };
  const crashed = new Promise<never>((_, reject) => (runtime.crash = reject));
  crashed.catch(() => undefined);
  return { runtime, crashed };
}

export interface Stoppable {
  stop(): Promise<void>;
}

const BACKOFF_MS = {
  outage: { first: 100, longest: 3000 },
  // A refused request may be expensive, such as a query that runs until it reaches its memory limit.
  refusal: { first: 2000, longest: 300_000 },
};

/** The longest wait before the next attempt. It doubles with each earlier failure of the same kind. */
export function retryDelayMs(error: unknown, earlierFailures: number): number {
  const { first, longest } = BACKOFF_MS[error instanceof RefusedError ? 'refusal' : 'outage'];
  return Math.min(longest, first * 2 ** earlierFailures);
}

/**
 * Retries `attempt` with backoff until it succeeds, and reports each failure to `health`. Rejects only with a
 * FatalError, with a bug, or because `signal` aborted.
 */
export async function retryUntilAvailable<T>(
  source: string,
  { health }: Pick<Runtime, 'health'>,
  signal: AbortSignal,
  attempt: () => Promise<T>,
): Promise<T> {
  signal.throwIfAborted();
  const failures = { outage: 0, refusal: 0 };
  try {
    for (;;) {
      try {
        return await attempt();
      } catch (error) {
        if (signal.aborted || error instanceof FatalError || isBug(error)) throw error;
        const refused = error instanceof RefusedError;
        health.report(
          source,
          messageOf(error) + (refused ? ' (This is not an outage: someone must fix it.)' : ''),
        );
        const delay = retryDelayMs(error, failures[refused ? 'refusal' : 'outage']++);
        // The wait is shortened at random, so that replicas do not all retry at the same moment.
        await sleep(delay * (1 - Math.random() / 2), undefined, { signal }).catch(() =>
          signal.throwIfAborted(),
        );
      }
    }
  } finally {
    health.clear(source);
  }
}

/** Runs a loop that ends when `signal` aborts. Any other way of failing crashes the service. */
export function supervise(runtime: Runtime, signal: AbortSignal, loop: () => Promise<void>): Promise<void> {
  return loop().catch((error: unknown) => {
    if (!signal.aborted) runtime.crash(error);
  });
}

/** The share of its time that the main thread works for while it is catching up with a backlog. */
const BUSY = 0.6;
const MAX_EXTRA_REST_MS = 60_000;

/**
 * Rests between two passes of a periodic job. While this process is busy it rests longer, by up to a minute,
 * since a pass would slow the work on a backlog and be out of date at once.
 */
export async function rest(ms: number, intervalMs: number, signal: AbortSignal): Promise<void> {
  const latest = performance.now() + ms + MAX_EXTRA_REST_MS;
  for (let next = ms; performance.now() + next <= latest; next = intervalMs) {
    const before = performance.eventLoopUtilization();
    await sleep(next, undefined, { signal });
    if (performance.eventLoopUtilization(before).utilization < BUSY) return;
  }
}

/** Waits for `work`, but no longer than `ms`. Returns whether it ended in time. */
export async function finishesWithin(ms: number, work: Promise<unknown>): Promise<boolean> {
  const timer = new AbortController();
  try {
    return await Promise.race([work.then(() => true), sleep(ms, false, { signal: timer.signal })]);
  } finally {
    timer.abort();
  }
}

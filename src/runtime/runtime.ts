import { setTimeout as sleep } from 'node:timers/promises';
import { ExponentialBackoff, handleWhen, retry } from 'cockatiel';
import { FatalError, isBug, messageOf } from './errors.js';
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

const retryWithBackoff = retry(
  handleWhen((error) => !(error instanceof FatalError) && !isBug(error)),
  { backoff: new ExponentialBackoff({ initialDelay: 100, maxDelay: 3000 }) },
);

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
  try {
    return await retryWithBackoff.execute(async () => {
      signal.throwIfAborted();
      try {
        return await attempt();
      } catch (error) {
        if (!signal.aborted && !(error instanceof FatalError)) health.report(source, messageOf(error));
        throw error;
      }
    }, signal);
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

/** Waits for `work`, but no longer than `ms`. Returns whether it ended in time. */
export async function finishesWithin(ms: number, work: Promise<unknown>): Promise<boolean> {
  const timer = new AbortController();
  try {
    return await Promise.race([work.then(() => true), sleep(ms, false, { signal: timer.signal })]);
  } finally {
    timer.abort();
  }
}

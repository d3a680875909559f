import { setTimeout as sleep } from 'node:timers/promises';
import type { Runtime } from '../runtime/runtime.js';
import { RateLimiter, type Priority, type RateLimits } from './rate-limiter.js';
import { RemoteError, withTimeout } from './remote-error.js';

const RETRIES = 3;
/** The longest wait between probes, and after a 429 that names none, in units of `retryBaseMs`. */
const LONGEST_BACKOFF = 8;

export type FailureReason = 'judge_refused' | 'judge_invalid' | 'judge_error';

export type Attempt<T> = (signal: AbortSignal) => Promise<T>;
/** `outage`: the service, and not the request, may be at fault. Only when outages are set to fail. */
export type Failure = { kind: 'failed'; reason: FailureReason; detail: string; outage?: boolean };
export type Answered<T> = { kind: 'answered'; answer: T } | Failure;

/** `signal` aborts when no more calls are wanted, and ends the probing. */
export type RemoteContext = Pick<Runtime, 'log' | 'health'> & { signal: AbortSignal };

export interface CallPolicy extends RateLimits {
  timeoutMs: number;
  /** The cap on a wait that the server asks for. */
  maxWaitMs: number;
  onOutage: 'pause' | 'fail';
  /** The first retry's delay. */
  retryBaseMs: number;
}

/**
 * Calls to one remote service, and the question that decides each fault's outcome: is it the event or the
 * service? An event is failed only while the service is seen to answer others, or else a harmless probe.
 * Otherwise the work pauses until the probe is answered.
 */
export class RemoteService {
  readonly limiter: RateLimiter;
  /** When the latest call that succeeded began. */
  #workedAt = -Infinity;
  #check: Promise<boolean> | undefined;
  #paused: Promise<unknown> | undefined;
  #throttlings = 0;

  constructor(
    private readonly name: string,
    private readonly callPolicy: CallPolicy,
    private readonly probe: Attempt<unknown>,
    private readonly runtime: RemoteContext,
  ) {
    this.limiter = new RateLimiter(callPolicy);
  }

  /** `attempt` rejects with a RemoteError. This rejects only when `signal` aborts. */
  async call<T>(attempt: Attempt<T>, signal: AbortSignal, priority: Priority = 'live'): Promise<Answered<T>> {
    for (let retries = 0; ;) {
      const outcome = await this.#send(attempt, signal, priority, () => this.#paused);
      if (!(outcome instanceof RemoteError)) return { kind: 'answered', ...outcome };
      const failedAt = performance.now();
      const { kind } = outcome;
      const refused = kind === 'filtered' || kind === 'refused';
      const pausing = this.callPolicy.onOutage === 'pause';
      if (kind === 'outage' && !pausing) this.#report(outcome);
      const final = refused || retries === RETRIES || (kind === 'outage' && !pausing);

      if (!final && kind !== 'outage') {
        const backoff = this.callPolicy.retryBaseMs * 2 ** retries * (0.8 + 0.4 * Math.random());
        await sleep(Math.max(backoff, this.#capped(outcome.retryAfterMs ?? 0)), undefined, { signal });
      }
      // The service must be seen to work both before the last attempt and after it, so that neither the
      // start nor the end of an outage is blamed on an event.
      const inDoubt = kind === 'outage' || (kind !== 'filtered' && (final || retries === RETRIES - 1));
      if (pausing && inDoubt && (await unlessAborted(this.#hadOutageSince(failedAt), signal))) retries = 0;
      else if (final)
        return {
          kind: 'failed',
          reason: refused ? 'judge_refused' : 'judge_error',
          detail: `${this.name}: ${outcome.message}`,
          outage: !pausing && !refused,
        };
      else retries += 1;
    }
  }

  /** One attempt, repeated only for rate limits. */
  async #send<T>(
    attempt: Attempt<T>,
    signal: AbortSignal,
    priority: Priority,
    pause: () => Promise<unknown> | undefined,
  ): Promise<{ answer: T } | RemoteError> {
    for (;;) {
      for (let paused; (paused = pause());) await unlessAborted(paused, signal);
      await this.limiter.acquire(priority, signal);
      const startedAt = performance.now();
      try {
        if (pause()) continue;
        const answer = await withTimeout(this.callPolicy.timeoutMs, signal, attempt);
        this.#workedAt = Math.max(this.#workedAt, startedAt);
        this.#throttlings = 0;
        this.limiter.increase();
        this.runtime.health.clear(this.name);
        return { answer };
      } catch (error) {
        if (!(error instanceof RemoteError)) throw error;
        if (error.kind === 'busy') this.limiter.decrease(startedAt);
        if (error.kind !== 'throttled') return error;
        this.#throttle(error, startedAt);
      } finally {
        this.limiter.release();
      }
    }
  }

  #throttle(fault: RemoteError, startedAt: number): void {
    const waitMs = this.#capped(fault.retryAfterMs ?? this.#backoff(this.#throttlings));
    this.limiter.pauseFor(waitMs);
    if (!this.limiter.decrease(startedAt)) return;
    this.#throttlings += 1;
    const facts = { askedMs: fault.retryAfterMs, waitMs, concurrency: this.limiter.concurrency };
    this.runtime.log.warn(facts, `${this.name} is limiting our rate, so calls wait and fewer run at once`);
    // One 429 among answers is a limit at work. Several in a row hold everything up.
    if (this.#throttlings > 1) this.#report(fault);
  }

  /** False if the service answered a call that began after `time`. True, once it is over, if it had an outage. */
  async #hadOutageSince(time: number): Promise<boolean> {
    while (this.#workedAt <= time) {
      this.#check ??= this.#probeUntilAnswered().finally(() => (this.#check = this.#paused = undefined));
      if (await this.#check) return true;
    }
    return false;
  }

  async #probeUntilAnswered(): Promise<boolean> {
    const { signal } = this.runtime;
    for (let failures = 0; ; failures++) {
      const outcome = await this.#send(this.probe, signal, 'live', () => undefined);
      if (!(outcome instanceof RemoteError)) return failures > 0;
      this.#paused = this.#check;
      this.#report(outcome);
      await sleep(this.#backoff(failures), undefined, { signal });
    }
  }

  #report(fault: RemoteError): void {
    this.runtime.health.report(this.name, `${this.name}: ${fault.message}`);
  }

  #backoff(failures: number): number {
    return this.callPolicy.retryBaseMs * Math.min(LONGEST_BACKOFF, 2 ** failures);
  }

  #capped(ms: number): number {
    return Math.min(ms, this.callPolicy.maxWaitMs);
  }
}

function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason as Error);
    signal.addEventListener('abort', abort);
    void work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
    if (signal.aborted) abort();
  });
}

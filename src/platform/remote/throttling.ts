import { setTimeout as sleep } from 'node:timers/promises';
import type { Runtime } from '../runtime/runtime.js';
import { sharedCall } from '../runtime/waiting.js';
import type { RateLimiter } from './rate-limiter.js';
import { RemoteError } from './remote-error.js';

/** Rate limits are counted per minute. This is a minute as a multiple of `retryBaseMs`. */
const WINDOW_FACTOR = 60;
/** How often one request may get a 429 while others succeed, before it fails. It must also have waited a minute in all. */
const MIN_WAITS_ALONE = 5;

export type Sent<T> = { answer: T } | RemoteError;
/** Told of a 429 while the failed call still counts as running. A pause that it sets thus begins before the next call can. */
export type OnThrottled = (fault: RemoteError, startedAt: number) => void;
/** Makes one attempt. */
type Send<T> = (onThrottled: OnThrottled) => Promise<Sent<T>>;

export function isThrottled(outcome: Sent<unknown>): outcome is RemoteError & { kind: 'throttled' } {
  return outcome instanceof RemoteError && outcome.kind === 'throttled';
}

/**
 * Decides what a 429 means. It may be a limit on all our calls, or a server's answer to one request only.
 *
 * We know that all calls are limited if a harmless test request, the probe, gets a 429 too, or if a request that got
 * one is later answered. For the next minute, a 429 pauses every call and halves the concurrency, and no request fails.
 * Otherwise only the request that got the 429 waits, while the others go on. It still counts towards the number of
 * events that are handled at once, so it must fail in the end.
 */
export class Throttling {
  /** The start time of the latest successful call. */
  lastSuccessAt = -Infinity;
  #confirmedAt = -Infinity;
  #consecutiveSlowdowns = 0;
  readonly #probe: () => Promise<unknown>;

  constructor(
    private readonly name: string,
    private readonly limiter: RateLimiter,
    private readonly waits: { retryBaseMs: number; maxWaitMs: number },
    sendProbe: Send<unknown>,
    private readonly runtime: Pick<Runtime, 'log' | 'health'>,
  ) {
    this.#probe = sharedCall(() => sendProbe(this.onProbeThrottled));
  }

  readonly onProbeThrottled: OnThrottled = (fault, startedAt) => {
    this.#confirmedAt = performance.now();
    this.#slowDown(fault, startedAt);
  };

  succeeded(startedAt: number): void {
    this.lastSuccessAt = Math.max(this.lastSuccessAt, startedAt);
    this.#consecutiveSlowdowns = 0;
  }

  /** Repeats `send` while it gets 429. It returns a 429 only if the server limits this request and no other. */
  async repeat<T>(send: Send<T>, signal: AbortSignal): Promise<Sent<T>> {
    // `slowedAll` is true if this request's latest 429 made all calls pause. `alone` counts its waits when it did not.
    const request = { firstStartedAt: Infinity, throttledAt: Infinity, slowedAll: false };
    const othersWereAnswered = (): boolean => this.lastSuccessAt > request.throttledAt;
    let alone = { waits: 0, ms: 0 };
    for (;;) {
      const outcome = await send((fault, startedAt) => {
        request.firstStartedAt = Math.min(request.firstStartedAt, startedAt);
        request.slowedAll = this.#limitIsConfirmed() && !othersWereAnswered();
        if (request.slowedAll) this.#slowDown(fault, startedAt);
      });
      if (!isThrottled(outcome)) {
        if ('answer' in outcome && request.firstStartedAt < Infinity) {
          this.#confirmedAt = performance.now();
          this.limiter.decrease(request.firstStartedAt);
        }
        return outcome;
      }

      const needsProbe = !request.slowedAll && !othersWereAnswered();
      request.throttledAt = performance.now();
      const serverAnswers =
        !needsProbe || !((await unlessAborted(this.#probe(), signal)) instanceof RemoteError);
      if (this.#limitIsConfirmed() || !serverAnswers) alone = { waits: 0, ms: 0 };
      if (request.slowedAll) continue;
      if (alone.waits >= MIN_WAITS_ALONE && alone.ms >= this.#windowMs) return outcome;

      const { retryAfterMs: askedMs } = outcome;
      const waitMs = this.#capped(Math.max(askedMs ?? 0, backoffMs(this.waits.retryBaseMs, alone.waits)));
      if (alone.waits === 0 && !this.#limitIsConfirmed())
        this.runtime.log.warn(
          { askedMs, waitMs },
          `${this.name} is limiting one request, so that request waits`,
        );
      alone = { waits: alone.waits + 1, ms: alone.ms + waitMs };
      await sleep(waitMs, undefined, { signal });
    }
  }

  #slowDown(fault: RemoteError, startedAt: number): void {
    const { retryAfterMs: askedMs } = fault;
    const waitMs = this.#capped(askedMs ?? backoffMs(this.waits.retryBaseMs, this.#consecutiveSlowdowns));
    this.limiter.pauseFor(waitMs);
    if (!this.limiter.decrease(startedAt)) return;
    const facts = { askedMs, waitMs, concurrency: this.limiter.concurrency };
    this.runtime.log.warn(facts, `${this.name} is limiting our rate, so calls wait and fewer run at once`);
    // A single 429 between successes is normal. Several in a row block all work, so report them to health.
    if (++this.#consecutiveSlowdowns > 1)
      this.runtime.health.report(this.name, `${this.name}: ${fault.message}`);
  }

  #limitIsConfirmed(): boolean {
    return performance.now() - this.#confirmedAt < this.#windowMs;
  }

  get #windowMs(): number {
    return WINDOW_FACTOR * this.waits.retryBaseMs;
  }

  #capped(ms: number): number {
    return Math.min(ms, this.waits.maxWaitMs);
  }
}

/** The maximum backoff, as a multiple of the first delay. */
const MAX_BACKOFF_FACTOR = 8;

/** The delay between probes, and after a 429 without Retry-After. */
export function backoffMs(firstMs: number, failures: number): number {
  return firstMs * Math.min(MAX_BACKOFF_FACTOR, 2 ** failures);
}

/** Waits for work that several callers share. If `signal` aborts, this caller stops waiting and the work goes on. */
export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason as Error);
    signal.addEventListener('abort', abort);
    void work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
    if (signal.aborted) abort();
  });
}

import { setTimeout as sleep } from 'node:timers/promises';
import type { Runtime } from '../runtime/runtime.js';
import { sharedCall } from '../runtime/shared-call.js';
import type { RateLimiter } from './rate-limiter.js';
import { RemoteError } from './remote-error.js';
import { backoffMs, unlessAborted } from './waiting.js';

/** Rate limits are counted per minute. This is a minute as a multiple of `retryBaseMs`. */
const WINDOW_FACTOR = 60;
/** A request is given up only after this many waits alone, which must also add up to a minute. */
const MIN_WAITS_ALONE = 5;

export type Sent<T> = { answer: T } | RemoteError;
/** It is called before the attempt's slot is released, so that a pause also holds back the next call. */
export type OnThrottled = (fault: RemoteError, startedAt: number) => void;
/** Makes one attempt. */
export type Send<T> = (onThrottled: OnThrottled) => Promise<Sent<T>>;

export function isThrottled(outcome: Sent<unknown>): outcome is RemoteError & { kind: 'throttled' } {
  return outcome instanceof RemoteError && outcome.kind === 'throttled';
}

/**
 * Decides what a 429 means. It may be a limit on all our calls, or a server's answer to one request only.
 *
 * A limit on all calls is confirmed when the probe gets 429 too, or when a request that got 429 is later
 * answered. For the next minute, a 429 pauses every call and halves the concurrency, and no request fails.
 * Otherwise the request waits alone. It holds one of the consumer's slots meanwhile, so it cannot wait for ever.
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

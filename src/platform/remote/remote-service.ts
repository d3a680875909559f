import { setTimeout as sleep } from 'node:timers/promises';
import type { Runtime } from '../runtime/runtime.js';
import { RateLimiter, type Priority, type RateLimits } from './rate-limiter.js';
import { RemoteError, withTimeout } from './remote-error.js';
import {
  backoffMs,
  isThrottled,
  Throttling,
  unlessAborted,
  type OnThrottled,
  type Sent,
} from './throttling.js';

const RETRIES = 3;

export type FailureReason = 'judge_refused' | 'judge_invalid' | 'judge_error';

export type Attempt<T> = (signal: AbortSignal) => Promise<T>;
/** `outage` means the service may be at fault, not the request. It is only true when `onOutage` is 'fail'. */
export type Failure = { kind: 'failed'; reason: FailureReason; detail: string; outage?: boolean };
export type Answered<T> = { kind: 'answered'; answer: T } | Failure;

/** `signal` aborts when no more calls are needed, which stops any probing. */
export type RemoteContext = Pick<Runtime, 'log' | 'health'> & { signal: AbortSignal };

export interface CallPolicy extends RateLimits {
  timeoutMs: number;
  /** The upper limit on a Retry-After delay from the server. */
  maxWaitMs: number;
  onOutage: 'pause' | 'fail';
  /** The first retry's delay. */
  retryBaseMs: number;
}

/**
 * Calls one remote service, with retries, and decides whether an error is the event's fault or the service's.
 * With `onOutage: 'pause'`, an event fails only if the service is answering other calls or a harmless probe
 * request. Otherwise it is an outage, and all calls pause until a probe succeeds.
 */
export class RemoteService {
  readonly limiter: RateLimiter;
  readonly #throttling: Throttling;
  #probing: Promise<boolean> | undefined;
  #paused: Promise<unknown> | undefined;

  constructor(
    private readonly name: string,
    private readonly callPolicy: CallPolicy,
    private readonly probe: Attempt<unknown>,
    private readonly runtime: RemoteContext,
  ) {
    this.limiter = new RateLimiter(callPolicy);
    this.#throttling = new Throttling(
      name,
      this.limiter,
      callPolicy,
      (onThrottled) => this.#sendProbe(onThrottled),
      runtime,
    );
  }

  /** `attempt` must reject with a RemoteError. Failures are returned, and this rejects only if `signal` aborts. */
  async call<T>(attempt: Attempt<T>, signal: AbortSignal, priority: Priority = 'live'): Promise<Answered<T>> {
    for (let retries = 0; ;) {
      const outcome = await this.#throttling.repeat(
        (onThrottled) => this.#send(attempt, signal, priority, () => this.#paused, onThrottled),
        signal,
      );
      if (!(outcome instanceof RemoteError)) return { kind: 'answered', ...outcome };
      if (outcome.kind === 'throttled') {
        const detail = `${this.name} kept limiting this request while it answered others: ${outcome.message}`;
        return { kind: 'failed', reason: 'judge_error', detail };
      }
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
      // Check that the service is up both before the last attempt and after it. Otherwise an event could be
      // blamed for errors at the start or the end of an outage.
      const mayBeOutage = kind === 'outage' || (kind !== 'filtered' && (final || retries === RETRIES - 1));
      if (pausing && mayBeOutage && (await unlessAborted(this.#hadOutageSince(failedAt), signal)))
        retries = 0;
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

  /** Makes one attempt. It first waits for room in the limiter, and for the end of any outage that `pause` returns. */
  async #send<T>(
    attempt: Attempt<T>,
    signal: AbortSignal,
    priority: Priority,
    pause: () => Promise<unknown> | undefined,
    onThrottled: OnThrottled,
  ): Promise<Sent<T>> {
    for (;;) {
      for (let paused; (paused = pause());) await unlessAborted(paused, signal);
      await this.limiter.acquire(priority, signal);
      const startedAt = performance.now();
      try {
        if (pause()) continue;
        const answer = await withTimeout(this.callPolicy.timeoutMs, signal, attempt);
        this.#throttling.succeeded(startedAt);
        this.limiter.increase();
        this.runtime.health.clear(this.name);
        return { answer };
      } catch (error) {
        if (!(error instanceof RemoteError)) throw error;
        if (error.kind === 'busy') this.limiter.decrease(startedAt);
        if (error.kind === 'throttled') onThrottled(error, startedAt);
        return error;
      } finally {
        this.limiter.release();
      }
    }
  }

  #sendProbe(onThrottled: OnThrottled): Promise<Sent<unknown>> {
    return this.#send(this.probe, this.runtime.signal, 'probe', () => undefined, onThrottled);
  }

  /**
   * Tells whether an error at `time` was the service's fault. It was not if a later call has succeeded. If there is
   * no such call, a probe is sent. If that fails too, this waits until the outage has ended, and returns true.
   */
  async #hadOutageSince(time: number): Promise<boolean> {
    while (this.#throttling.lastSuccessAt <= time) {
      this.#probing ??= this.#probeUntilAnswered().finally(() => (this.#probing = this.#paused = undefined));
      if (await this.#probing) return true;
    }
    return false;
  }

  async #probeUntilAnswered(): Promise<boolean> {
    const { signal } = this.runtime;
    for (let failures = 0; ;) {
      const outcome = await this.#sendProbe(this.#throttling.onProbeThrottled);
      if (isThrottled(outcome)) continue;
      if (!(outcome instanceof RemoteError)) return failures > 0;
      this.#paused = this.#probing;
      this.#report(outcome);
      await sleep(backoffMs(this.callPolicy.retryBaseMs, failures++), undefined, { signal });
    }
  }

  #report(fault: RemoteError): void {
    this.runtime.health.report(this.name, `${this.name}: ${fault.message}`);
  }

  #capped(ms: number): number {
    return Math.min(ms, this.callPolicy.maxWaitMs);
  }
}

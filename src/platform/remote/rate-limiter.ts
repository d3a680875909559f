/** A probe goes first, because its answer decides whether the other calls should be sent at all. */
export type Priority = 'probe' | 'live' | 'background';

export interface RateLimits {
  concurrency: number;
  requestsPerMinute?: number;
}

/** After the concurrency has been halved, each successful call raises it by this much, until it is back at its limit. */
const RECOVERY_STEP = 0.25;
/** Live calls judge events, and go before background calls for learning. At most this many in a row may do so. */
const MAX_OVERTAKES = 9;

/** Limits the concurrency and request rate to one server, and pauses calls when the server asks for it. */
export class RateLimiter {
  readonly #waiting: Record<Priority, Set<() => void>> = {
    probe: new Set(),
    live: new Set(),
    background: new Set(),
  };
  #inFlight = 0;
  #overtakes = 0;
  #concurrency: number;
  #decreasedAt = -Infinity;
  #pausedUntil = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(private readonly limits: RateLimits) {
    this.#concurrency = limits.concurrency;
  }

  get inFlight(): number {
    return this.#inFlight;
  }

  get concurrency(): number {
    return Math.floor(this.#concurrency);
  }

  /** Waits for a free slot. The caller must call `release` afterwards. */
  acquire(priority: Priority, signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    return new Promise((resolve, reject) => {
      const onAbort = (): void => {
        this.#waiting[priority].delete(admit);
        reject(signal.reason as Error);
      };
      const admit = (): void => {
        this.#waiting[priority].delete(admit);
        signal.removeEventListener('abort', onAbort);
        resolve();
      };
      signal.addEventListener('abort', onAbort);
      this.#waiting[priority].add(admit);
      this.#admit();
    });
  }

  release(): void {
    this.#inFlight -= 1;
    this.#admit();
  }

  increase(): void {
    this.#concurrency = Math.min(this.limits.concurrency, this.#concurrency + RECOVERY_STEP);
  }

  /** Halves the concurrency. A call that began before the last decrease is ignored: it saw the old load. */
  decrease(callStartedAt: number): boolean {
    if (callStartedAt < this.#decreasedAt) return false;
    this.#decreasedAt = performance.now();
    this.#concurrency = Math.max(1, this.#concurrency / 2);
    return true;
  }

  pauseFor(ms: number): void {
    this.#pausedUntil = Math.max(this.#pausedUntil, performance.now() + ms);
  }

  #admit(): void {
    for (let next; (next = this.#next());) {
      const wait = this.#pausedUntil - performance.now();
      if (wait > 0) {
        clearTimeout(this.#timer);
        this.#timer = setTimeout(() => this.#admit(), Math.ceil(wait));
        return;
      }
      this.#inFlight += 1;
      const { background } = this.#waiting;
      this.#overtakes = background.size === 0 || background.has(next) ? 0 : this.#overtakes + 1;
      if (this.limits.requestsPerMinute) this.pauseFor(60_000 / this.limits.requestsPerMinute);
      next();
    }
  }

  /**
   * A background call starts at once if no live call is waiting and fewer than half of the slots are in use.
   * Under more load, background calls get one start in ten.
   */
  #next(): (() => void) | undefined {
    const { probe, live, background } = this.#waiting;
    if (this.#inFlight >= this.concurrency) return undefined;
    if (probe.size > 0) return probe.values().next().value;
    if (background.size > 0 && this.#overtakes >= MAX_OVERTAKES) return background.values().next().value;
    if (live.size > 0) return live.values().next().value;
    return this.#inFlight < this.concurrency / 2 ? background.values().next().value : undefined;
  }
}

export type Priority = 'live' | 'background';

export interface GateLimits {
  concurrency: number;
  requestsPerMinute?: number;
}

/** Each success widens a narrowed gate by this much, which is a quarter per round trip. */
const RECOVERY_STEP = 0.25;

/** Lets calls through to one server: so many at once, so many a minute, and none while it has asked us to wait. */
export class Gate {
  readonly #waiting: Record<Priority, Set<() => void>> = { live: new Set(), background: new Set() };
  #inFlight = 0;
  #width: number;
  #narrowedAt = -Infinity;
  #closedUntil = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(private readonly limits: GateLimits) {
    this.#width = limits.concurrency;
  }

  get inFlight(): number {
    return this.#inFlight;
  }

  get width(): number {
    return Math.floor(this.#width);
  }

  /** The caller must `leave` afterwards. */
  enter(priority: Priority, signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    return new Promise((resolve, reject) => {
      const giveUp = (): void => {
        this.#waiting[priority].delete(admit);
        reject(signal.reason as Error);
      };
      const admit = (): void => {
        this.#waiting[priority].delete(admit);
        signal.removeEventListener('abort', giveUp);
        resolve();
      };
      signal.addEventListener('abort', giveUp);
      this.#waiting[priority].add(admit);
      this.#admit();
    });
  }

  leave(): void {
    this.#inFlight -= 1;
    this.#admit();
  }

  widen(): void {
    this.#width = Math.min(this.limits.concurrency, this.#width + RECOVERY_STEP);
  }

  /** Halves the width, unless the call began before the last halving and so says nothing new. */
  narrow(callStartedAt: number): boolean {
    if (callStartedAt < this.#narrowedAt) return false;
    this.#narrowedAt = performance.now();
    this.#width = Math.max(1, this.#width / 2);
    return true;
  }

  closeFor(ms: number): void {
    this.#closedUntil = Math.max(this.#closedUntil, performance.now() + ms);
  }

  #admit(): void {
    for (let next; (next = this.#next());) {
      const wait = this.#closedUntil - performance.now();
      if (wait > 0) {
        clearTimeout(this.#timer);
        this.#timer = setTimeout(() => this.#admit(), Math.ceil(wait));
        return;
      }
      this.#inFlight += 1;
      if (this.limits.requestsPerMinute) this.closeFor(60_000 / this.limits.requestsPerMinute);
      next();
    }
  }

  /** Background work goes only while no live call waits and at least half the width is free. */
  #next(): (() => void) | undefined {
    const { live, background } = this.#waiting;
    if (live.size > 0) return this.#inFlight < this.width ? live.values().next().value : undefined;
    return this.#inFlight < this.width / 2 ? background.values().next().value : undefined;
  }
}

import type { Log } from './log.js';

/** Leader elections and new topics cause brief errors. Problems shorter than this are not logged. */
const LOG_AFTER_MS = 1500;

export interface Problem {
  source: string;
  message: string;
  since: string;
}

/**
 * The problems that are blocking work now, and the notices. A lasting problem is logged when it starts, changes
 * and ends. A notice is something that a person should know but that stops no work, so it never fails /readyz.
 */
export class Health {
  readonly #problems = new Map<string, { problem: Problem; logged?: string; timer?: NodeJS.Timeout }>();
  readonly #notices = new Map<string, Problem>();

  constructor(
    private readonly log: Log,
    private readonly onReport?: (message: string) => void,
  ) {}

  report(source: string, message: string): void {
    const entry = this.#problems.get(source) ?? {
      problem: { source, message, since: new Date().toISOString() },
    };
    this.#problems.set(source, entry);
    entry.problem.message = message;
    this.onReport?.(message);
    entry.timer ??= setTimeout(() => {
      if (entry.logged !== entry.problem.message)
        this.log.warn({ source }, `Waiting: ${entry.problem.message}`);
      entry.logged = entry.problem.message;
      entry.timer = undefined;
    }, LOG_AFTER_MS).unref();
  }

  clear(source: string): void {
    const entry = this.#problems.get(source);
    if (!entry) return;
    this.#problems.delete(source);
    clearTimeout(entry.timer);
    if (entry.logged) this.log.info({ source }, 'Resumed');
  }

  /** Sets the notice from `source`, or withdraws it if `message` is undefined. */
  notice(source: string, message: string | undefined): void {
    const earlier = this.#notices.get(source);
    if (message === undefined) this.#notices.delete(source);
    if (message === undefined || message === earlier?.message) return;
    if (!earlier) this.log.warn({ source }, message);
    this.#notices.set(source, { source, message, since: earlier?.since ?? new Date().toISOString() });
  }

  /** A view for optional work. What that work reports as a problem becomes a notice here, worded by `describe`. */
  asNotices(describe: (cause: string) => string): Health {
    const report = (source: string, message: string): void => this.notice(source, describe(message));
    const clear = (source: string): void => this.notice(source, undefined);
    return Object.assign(new Health(this.log), { report, clear });
  }

  notices(): Problem[] {
    return [...this.#notices.values()];
  }

  problems(): Problem[] {
    return [...this.#problems.values()].map(({ problem }) => ({ ...problem }));
  }
}

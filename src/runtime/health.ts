import type { Log } from './log.js';

/** Leader elections and new topics cause brief errors. Problems shorter than this are not logged. */
const LOG_AFTER_MS = 1500;

export interface Problem {
  source: string;
  message: string;
  since: string;
}

/** The problems that are blocking work now. A lasting one is logged when it starts, changes and ends. */
export class Health {
  readonly #problems = new Map<string, { problem: Problem; logged?: string; timer?: NodeJS.Timeout }>();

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

  problems(): Problem[] {
    return [...this.#problems.values()].map(({ problem }) => ({ ...problem }));
  }
}

import { appendFileSync, closeSync, mkdirSync, openSync, readdirSync, readSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { Notifier } from '../../platform/runtime/waiting.js';

/**
 * Tokens spent on the present UTC day. Each call appends a line to the day's file, so the count survives
 * a crash, and processes that share the folder share the budget.
 */
export class TokenBudget {
  readonly #buffer = Buffer.alloc(64 * 1024);
  #day = '';
  #spent = 0;
  #bytesRead = 0;
  #reserved = 0;
  #largestCall = 0;
  readonly #released = new Notifier();

  constructor(
    private readonly folder: string,
    readonly tokensPerDay: number,
    private readonly now: () => number = Date.now,
  ) {}

  isSpent(): boolean {
    const file = openSync(this.#todaysFile(), 'a+');
    try {
      for (;;) {
        const size = readSync(file, this.#buffer, { position: this.#bytesRead });
        const wholeLines = this.#buffer.subarray(0, size).lastIndexOf('\n') + 1;
        if (wholeLines === 0) return this.#spent >= this.tokensPerDay;
        this.#bytesRead += wholeLines;
        for (const line of this.#buffer.toString('latin1', 0, wholeLines).split('\n'))
          this.#spent += Number(line) || 0;
      }
    } finally {
      closeSync(file);
    }
  }

  /**
   * Sets tokens aside for one call, so that many calls at once cannot overspend. It waits while this process's running
   * calls may use up the rest. It returns a function to call when the call has ended, or undefined if the budget is spent.
   */
  async reserve(estimate: number, signal: AbortSignal): Promise<(() => void) | undefined> {
    const mustWait = (): boolean => !this.isSpent() && this.#spent + this.#reserved >= this.tokensPerDay;
    while (mustWait()) await this.#released.waitUntil(() => !mustWait(), signal);
    if (this.#spent >= this.tokensPerDay) return undefined;
    const tokens = Math.max(estimate, this.#largestCall);
    this.#reserved += tokens;
    return () => {
      this.#reserved -= tokens;
      this.#released.notifyAll();
    };
  }

  spend(tokens: number): void {
    this.#largestCall = Math.max(this.#largestCall, Math.ceil(tokens));
    appendFileSync(this.#todaysFile(), `${Math.ceil(tokens)}\n`);
  }

  #todaysFile(): string {
    const day = new Date(this.now()).toISOString().slice(0, 10);
    if (day !== this.#day) {
      [this.#day, this.#spent, this.#bytesRead] = [day, 0, 0];
      mkdirSync(this.folder, { recursive: true });
      for (const name of readdirSync(this.folder))
        if (name < day) rmSync(join(this.folder, name), { force: true });
    }
    return join(this.folder, day);
  }
}

import { appendFileSync, closeSync, mkdirSync, openSync, readdirSync, readSync, rmSync } from 'node:fs';
import { join } from 'node:path';

/**
 * Tokens spent on the present UTC day. Each call appends a line to the day's file, so the count survives
 * a crash, and processes that share the folder share the budget.
 */
export class TokenBudget {
  readonly #buffer = Buffer.alloc(64 * 1024);
  #day = '';
  #spent = 0;
  #bytesRead = 0;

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

  spend(tokens: number): void {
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

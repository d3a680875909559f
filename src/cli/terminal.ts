import { createInterface } from 'node:readline/promises';
import type { Rebuilding } from '../pipeline/figures/refresh.js';
import { printable } from '../platform/runtime/text.js';

export { printable };
export type Cell = string | number | boolean | null | undefined;

/** Like `printable`, but it keeps the lines. Each starts with `margin`, so that none can pass for our own output. */
export function quoted(text: string, margin = '  │ '): string {
  return text
    .split(/\r\n?|\n/)
    .map((line) => margin + printable(line.replaceAll('\t', '    ')))
    .join('\n');
}

export function print(text: string): Promise<void> {
  return new Promise((written) => process.stdout.write(`${text}\n`, () => written()));
}

/** JSON escapes most control characters by itself, but not these. */
export function escapeControls(json: string): string {
  return json.replace(/[\u007f-\u009f]/g, (char) => `\\u00${char.charCodeAt(0).toString(16)}`);
}

export async function printJson(rows: Iterable<unknown>): Promise<void> {
  for (const row of rows) await print(escapeControls(JSON.stringify(row)));
}

/** Prints a message for the user on stderr, so that it stays out of pipes. */
export function say(text: string): void {
  const clearProgress = process.stderr.isTTY ? '\r\u001b[K' : '';
  process.stderr.write(`${clearProgress}${text.split('\n').map(printable).join('\n')}\n`);
}

/** Numbers are aligned to the right, and a missing value is a dash. */
export function table(header: readonly string[], rows: readonly (readonly Cell[])[]): string {
  const cells = rows.map((row) => row.map((cell) => printable(String(cell ?? '-'))));
  const columns = header.map((title, at) => ({
    width: cells.reduce((width, row) => Math.max(width, row[at]?.length ?? 0), title.length),
    numeric: cells.every((row) => /^(?!e)[-+\d.e ±%]*$/.test(row[at] ?? '')),
  }));
  const line = (row: readonly string[]): string =>
    columns
      .map(({ width, numeric }, at) =>
        numeric ? (row[at] ?? '').padStart(width) : (row[at] ?? '').padEnd(width),
      )
      .join('  ')
      .trimEnd();
  return [header.map(printable), ...cells].map(line).join('\n');
}

export function fixed(value: number | null | undefined, digits = 3): string | undefined {
  return value?.toFixed(digits);
}

export function excerpt(text: string | null, maxChars: number): string | null {
  return text && text.length > maxChars ? `${text.slice(0, maxChars - 1).toWellFormed()}…` : text;
}

export function signed(value: number | null): string | undefined {
  return value === null ? undefined : `${value > 0 ? '+' : ''}${value.toFixed(3)}`;
}

export function percent(share: number): string {
  return `${(100 * share).toFixed(1)}%`;
}

export function dollars(amount: number): string {
  return `$${amount < 0.1 && amount > 0 ? amount.toPrecision(2) : amount.toFixed(2)}`;
}

export function count(amount: number, noun: string, plural = `${noun}s`): string {
  return `${amount} ${amount === 1 ? noun : plural}`;
}

/** Shows what `describe` says while `work` runs: in place on a terminal, and elsewhere every few seconds if it has changed. */
export async function withProgress<T>(describe: () => string, work: () => Promise<T>): Promise<T> {
  const { isTTY } = process.stderr;
  let last = '';
  const show = (): void => {
    if (isTTY) process.stderr.write(`\r\u001b[K${describe()}\r`);
    else if (describe() !== last) say((last = describe()));
  };
  const timer = setInterval(show, isTTY ? 250 : 3000);
  try {
    return await work();
  } finally {
    clearInterval(timer);
    if (isTTY) process.stderr.write('\u001b[K');
  }
}

/** Rebuilding takes long on a large store, so a command says which week it has reached. */
export const SHOWING_PROGRESS: Rebuilding = {
  beforeRebuild(week, weeksLeft) {
    say(`Computing the panes of the week of ${week}, with ${count(weeksLeft - 1, 'week')} left after it.`);
    return true;
  },
};

/** What some calls to the judge will cost. Without tokens, the judge is free. */
export function describeEstimate({
  input_tokens,
  output_tokens,
  cost_usd,
}: Record<'input_tokens' | 'output_tokens' | 'cost_usd', number | null>): string {
  if (input_tokens === null) return 'That costs nothing.';
  const tokens = `about ${input_tokens} input and ${String(output_tokens)} output tokens`;
  return cost_usd === null
    ? `That takes ${tokens}. Set JUDGE_INPUT_PRICE and JUDGE_OUTPUT_PRICE to see the cost.`
    : `That will cost about ${dollars(cost_usd)}, for ${tokens}.`;
}

/** A script cannot be asked, so it goes ahead. */
export async function confirmed(): Promise<boolean> {
  if (!process.stdin.isTTY) return true;
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await terminal
    .question('Go ahead? [y/N] ')
    .catch(() => '')
    .finally(() => terminal.close());
  return /^y(es)?$/i.test(answer.trim());
}

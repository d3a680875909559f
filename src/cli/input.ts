import { accessSync, constants, createReadStream, statSync } from 'node:fs';
import { pMapIterable } from 'p-map';
import { userHash } from '../contract/ids.js';
import { readErasures } from '../pipeline/erased.js';
import { everyReply, type StoredReply } from '../pipeline/ingest/files/conversations.js';
import { readInteractions, type FileRow } from '../pipeline/ingest/files/interactions.js';
import { inputOptionsOf, type InputOptions } from '../pipeline/ingest/normalise.js';
import type { SkipReason } from '../pipeline/ingest/spans/trace.js';
import { findReplies } from '../pipeline/record/look-ups.js';
import { redact } from '../platform/masking/redact.js';
import { codeOf, messageOf, UsageError } from '../platform/runtime/errors.js';
import { batched } from '../platform/runtime/waiting.js';
import type { Settings } from '../platform/settings/settings.js';
import type { Store } from '../platform/store/store.js';
import { withExistingStore, type Invocation } from './invocation.js';
import { standardInput } from './stdin.js';
import { count, printable, say } from './terminal.js';

export type GoodRow = Extract<FileRow, { kind: 'interaction' }>;
export type Rows = AsyncIterable<GoodRow> | Iterable<GoodRow>;

export const FILE_HELP =
  'interactions as JSON Lines, JSON, CSV or TSV, optionally gzipped, or Parquet; - for standard input';

const PASSED_OVER: Record<SkipReason, string> = {
  not_a_model_call: "not a model's call",
  no_conversation: 'without messages',
  failed_call: 'failed',
  tool_call: 'asking for a tool',
  own_traffic: "the judge's own",
  superseded: 'not what the user saw',
};

/** Each kind of value that is left out is reported once, up to this many kinds. */
const MAX_LEFT_OUT_MESSAGES = 20;

/** The good rows of a file. A bad one is reported with its line, and makes the command exit with 1. */
export function rowsOf(
  path: string,
  settings: Settings,
  options: Partial<InputOptions> = {},
): AsyncIterable<GoodRow> {
  const open = opener(path);
  return (async function* () {
    let [good, bad, incomplete] = [0, 0, 0];
    const passedOver = new Map<SkipReason, number>();
    const told = new Set<string>();
    for await (const row of readInteractions(open(), { ...inputOptionsOf(settings), ...options })) {
      if (row.kind === 'interaction') {
        good += 1;
        if (row.leftOut.length > 0) incomplete += 1;
        for (const { detail } of row.leftOut) {
          if (told.has(detail) || told.size === MAX_LEFT_OUT_MESSAGES) continue;
          told.add(detail);
          say(`line ${row.line}: ${printable(redact(detail, settings.REDACT).text)}`);
        }
        yield row;
      } else if (row.kind === 'passed_over')
        passedOver.set(row.reason, (passedOver.get(row.reason) ?? 0) + 1);
      else {
        bad += 1;
        reportBadRow(row.line, row.detail);
      }
    }
    const spans = [...passedOver.values()].reduce((sum, amount) => sum + amount, 0);
    const reasons = [...passedOver].map(([reason, amount]) => `${amount} ${PASSED_OVER[reason]}`).join(', ');
    if (spans > 0) say(`Passed over ${count(spans, 'span')} with no reply to the user: ${reasons}.`);
    if (bad > 0) say(`${count(bad, 'row')} of ${good + bad} could not be read.`);
    if (incomplete > 0)
      say(`A value was left out of ${count(incomplete, 'row')}. No row was dropped for that.`);
    if (good + bad === 0) say(`${path === '-' ? 'Standard input' : path} holds no interactions.`);
  })();
}

export const LAST_REPLY_OPTION = [
  '--last-reply',
  "take only a conversation's last reply, and not every one",
] as const;

/** Every reply of the rows that hold whole conversations. `store` is unset if the command does not hold one. */
export function repliesOf(
  rows: Rows,
  call: Invocation,
  { lastReply }: { lastReply?: boolean },
  store?: Store,
): Rows {
  const finder = (kind: string): ((name: string) => Promise<Map<string, StoredReply[]> | undefined>) =>
    batched((names) =>
      store
        ? findReplies(store, kind, names)
        : withExistingStore(call, (opened) => findReplies(opened, kind, names)),
    );
  const finders = { session: finder('session'), exchange: finder('exchange') };
  return everyReply(rows, {
    lastOnly: lastReply === true,
    mask: (text) => redact(text, call.settings.REDACT).text,
    find: async (name, kind) => (await finders[kind](name))?.get(name) ?? [],
  });
}

/** Like `rowsOf`, for a command that judges rows without storing them. */
export async function* rowsWithoutForgotten(path: string, call: Invocation): AsyncGenerator<GoodRow> {
  const rows = rowsOf(path, call.settings);
  const erased = await withExistingStore(call, readErasures);
  let leftOut = 0;
  for await (const row of rows) {
    if (erased?.has(userHash(row.interaction.user_id))) leftOut += 1;
    else yield row;
  }
  if (leftOut > 0) say(`Left out ${count(leftOut, 'row')} of forgotten users.`);
}

export function reportBadRow(line: number, detail: string): void {
  say(`line ${line}: ${detail}`);
  process.exitCode = 1;
}

/** Checks at once that the file can be read, and returns a function that opens it. */
export function opener(path: string): () => AsyncIterable<Buffer> {
  if (path === '-') return standardInput;
  checkReadable(path);
  return () => createReadStream(path);
}

function checkReadable(path: string): void {
  try {
    accessSync(path, constants.R_OK);
  } catch (error) {
    throw new UsageError(
      `Cannot read ${path}: ${codeOf(error) === 'ENOENT' ? 'no such file' : String(codeOf(error))}`,
    );
  }
  if (statSync(path).isDirectory()) throw new UsageError(`Cannot read ${path}: it is a folder`);
}

/** Yields what `judge` makes of each row, in order. A row for which it throws is reported and left out. */
export async function* judgeRows<Row extends { line: number }, Judged>(
  rows: AsyncIterable<Row> | Iterable<Row>,
  concurrency: number,
  signal: AbortSignal,
  judge: (row: Row) => Promise<Judged>,
): AsyncGenerator<Judged> {
  const outcomes = mapInOrder(rows, concurrency, async (row) => {
    try {
      return { judged: await judge(row) };
    } catch (error) {
      return { line: row.line, error };
    }
  });
  for await (const outcome of outcomes) {
    signal.throwIfAborted();
    if (outcome.line === undefined) yield outcome.judged;
    else reportBadRow(outcome.line, `could not be judged: ${messageOf(outcome.error)}`);
  }
}

/** How far the work may run ahead of a slow item, as a multiple of the concurrency. */
const LOOK_AHEAD = 16;

/** Maps with up to `concurrency` calls at once, and yields the results in the order of `items`. */
function mapInOrder<T, R>(
  items: AsyncIterable<T> | Iterable<T>,
  concurrency: number,
  work: (item: T) => Promise<R>,
): AsyncIterable<R> {
  return pMapIterable(items, work, { concurrency, backpressure: concurrency * LOOK_AHEAD });
}

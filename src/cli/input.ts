import { accessSync, constants, createReadStream, statSync } from 'node:fs';
import { readInteractions, type FileRow } from '../ingest/files/interactions.js';
import { inputOptionsOf } from '../ingest/normalise.js';
import { redact } from '../privacy/redact.js';
import { codeOf } from '../runtime/errors.js';
import { UsageError, type Settings } from '../settings/settings.js';
import { standardInput } from './stdin.js';
import { count, printable, say } from './terminal.js';

export type GoodRow = Extract<FileRow, { kind: 'interaction' }>;
export type Rows = AsyncIterable<GoodRow> | Iterable<GoodRow>;

export const FILE_HELP =
  'interactions as JSON Lines, a JSON array, CSV or TSV, optionally gzipped; - for standard input';

/** Each kind of version or tag that is left out is reported once, up to this many kinds. */
const MAX_LEFT_OUT_MESSAGES = 20;

/** The good rows of a file. A bad one is reported with its line, and makes the command exit with 1. */
export function rowsOf(path: string, settings: Settings): AsyncIterable<GoodRow> {
  const open = opener(path);
  return (async function* () {
    let [good, bad, incomplete] = [0, 0, 0];
    const told = new Set<string>();
    for await (const row of readInteractions(open(), inputOptionsOf(settings))) {
      if (row.kind === 'interaction') {
        good += 1;
        if (row.leftOut.length > 0) incomplete += 1;
        for (const { detail } of row.leftOut) {
          if (told.has(detail) || told.size === MAX_LEFT_OUT_MESSAGES) continue;
          told.add(detail);
          say(`line ${row.line}: ${printable(redact(detail, settings.REDACT).text)}`);
        }
        yield row;
      } else {
        bad += 1;
        reportBadRow(row.line, row.detail);
      }
    }
    if (bad > 0) say(`${count(bad, 'row')} of ${good + bad} could not be read.`);
    if (incomplete > 0)
      say(`A version or tag was left out of ${count(incomplete, 'row')}. No row was dropped for that.`);
    if (good + bad === 0) say(`${path === '-' ? 'Standard input' : path} holds no interactions.`);
  })();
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

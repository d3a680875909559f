import { normaliseName, type FieldMap } from '../field-map.js';
import { isMessage } from '../messages/common-form.js';
import { parseIfJson } from '../values.js';
import { asUtf8, peek, withoutFirst, type Bytes } from './bytes.js';
import { readJsonLines, readJsonValues } from './json-rows.js';
import type { Row } from './row.js';
import { findHeader, likeliestHeader, readTable, type IsHeader } from './table-rows.js';

const PEEK_BYTES = 64 * 1024;

/** How to tell a table of the wanted records from any other text. */
export interface Expected {
  isHeader: IsHeader;
  /** Says what a table lacks. `found` holds the names on the line that is most likely its header. */
  describeLack: (found: string[], hasColumn: (name: string) => boolean) => string;
  fieldMap?: FieldMap;
}

/** `path` is set for a file on disk. Parquet needs that, because it is not read from start to end. */
export type Source = Bytes & { path?: string | Buffer };

/** Streams the rows of JSON Lines, a JSON array, CSV, TSV or Parquet. The format is detected from the content. */
export async function readRows(
  source: Source,
  { isHeader, describeLack, fieldMap }: Expected,
): Promise<AsyncIterable<Row>> {
  const [start, bytes] = await peek(await asUtf8(source), PEEK_BYTES);
  if (start.toString('latin1', 0, 5) === 'PAR1\x15')
    return (await import('./parquet-rows.js')).readParquet(source.path);
  const text = start.toString('utf8', 0, PEEK_BYTES).trimStart();
  const arraysOfMessages = startsWithMessages(text);
  if (!arraysOfMessages && /^(\[\s*([{[\]]|$)|\{[ \t]*[\r\n])/.test(text)) return readJsonValues(bytes);

  const layout = text.startsWith('{') ? undefined : findHeader(start, isHeader);
  if (layout) return readTable(withoutFirst(layout.titleBytes, bytes), layout, fieldMap);
  if (text === '' || /^\s*[{[]/m.test(text))
    return readJsonLines(bytes, /\r./.test(text) && !text.includes('\n') ? '\r' : '\n');
  const found = likeliestHeader(start);
  const lack = describeLack(found, (name) => found.some((one) => normaliseName(one) === normaliseName(name)));
  throw new Error(`This is not JSON, and no header with the needed columns was found. ${lack}`);
}

/** Whether the text starts with an array of messages on one line, which is one row and not a list of rows. */
function startsWithMessages(text: string): boolean {
  if (/^\[ *\{ *"(role|content|parts|lc)"/.test(text)) return true;
  const first = parseIfJson(text.split(/[\r\n]/, 1)[0]);
  return Array.isArray(first) && isMessage(first[0]);
}

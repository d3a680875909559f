import type { FieldMap } from '../../contract/field-map.js';
import { asUtf8, peek, withoutFirst, type Bytes } from './bytes.js';
import { readJsonLines, readJsonValues } from './json-rows.js';
import type { Row } from './row.js';
import { findHeader, readTable, type IsHeader } from './table-rows.js';

const PEEK_BYTES = 64 * 1024;

/** How to tell a table of the wanted records from any other text. */
export interface Expected {
  isHeader: IsHeader;
  /** Completes "This is not JSON, and …". */
  noHeader: string;
  fieldMap?: FieldMap;
}

/** Streams the rows of JSON Lines, a JSON array, CSV or TSV. The format is detected from the content. */
export async function readRows(
  saved: Bytes,
  { isHeader, noHeader, fieldMap }: Expected,
): Promise<AsyncIterable<Row>> {
  const [start, bytes] = await peek(await asUtf8(saved), PEEK_BYTES);
  const text = start.toString('utf8', 0, PEEK_BYTES).trimStart();
  const arraysOfMessages = /^\[ *\{ *"(role|content)"/.test(text);
  if (!arraysOfMessages && /^(\[\s*([{[\]]|$)|\{[ \t]*[\r\n])/.test(text)) return readJsonValues(bytes);

  const layout = text.startsWith('{') ? undefined : findHeader(start, isHeader);
  if (layout) return readTable(withoutFirst(layout.titleBytes, bytes), layout, fieldMap);
  if (text === '' || /^\s*[{[]/m.test(text))
    return readJsonLines(bytes, /\r./.test(text) && !text.includes('\n') ? '\r' : '\n');
  throw new Error(`This is not JSON, and ${noHeader}`);
}

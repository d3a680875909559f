import type { Interaction } from '../../contract/interaction.js';
import { messageOf } from '../../runtime/errors.js';
import type { LeftOut } from '../dimensions.js';
import { normalise, type Arrival, type InputOptions } from '../normalise.js';
import { asUtf8, peek, withoutFirst, type Bytes } from './bytes.js';
import { readJsonLines, readJsonValues } from './json-rows.js';
import type { Row } from './row.js';
import { findHeader, readTable } from './table-rows.js';

const PEEK_BYTES = 64 * 1024;

export type FileRow =
  | { kind: 'interaction'; line: number; interaction: Interaction; raw: unknown; leftOut: LeftOut[] }
  | { kind: 'bad'; line: number; detail: string };

/** Streams interactions from JSON Lines, a JSON array, CSV or TSV. The format is detected from the content. */
export async function* readInteractions(bytes: Bytes, reading: InputOptions): AsyncGenerator<FileRow> {
  const time = Date.now();
  let position = 0;
  for await (const { line, content } of await readRows(bytes, reading)) {
    // The position leaves out the file name, so that importing a renamed file creates no duplicates.
    const place = `row ${++position}`;
    if (content.kind === 'unreadable') {
      yield { kind: 'bad', line, detail: content.detail };
      continue;
    }
    yield rowOf(line, content.value, { ...reading, place, time });
  }
}

function rowOf(line: number, raw: unknown, arrival: Arrival): FileRow {
  try {
    const event = normalise(raw, arrival);
    return event.kind === 'interaction'
      ? { ...event, line, raw }
      : { kind: 'bad', line, detail: event.detail };
  } catch (error) {
    return { kind: 'bad', line, detail: `could not be read: ${messageOf(error)}` };
  }
}

async function readRows(saved: Bytes, { fieldMap }: InputOptions): Promise<AsyncIterable<Row>> {
  const [start, bytes] = await peek(await asUtf8(saved), PEEK_BYTES);
  const text = start.toString('utf8', 0, PEEK_BYTES).trimStart();
  const arraysOfMessages = /^\[ *\{ *"(role|content)"/.test(text);
  if (!arraysOfMessages && /^(\[\s*([{[\]]|$)|\{[ \t]*[\r\n])/.test(text)) return readJsonValues(bytes);

  const layout = text.startsWith('{') ? undefined : findHeader(start, fieldMap);
  if (layout) return readTable(withoutFirst(layout.titleBytes, bytes), layout, fieldMap);
  if (text === '' || /^\s*[{[]/m.test(text))
    return readJsonLines(bytes, /\r./.test(text) && !text.includes('\n') ? '\r' : '\n');
  throw new Error(
    'This is not JSON, and no header with input_text and output_text was found. For columns with other names, set FIELD_MAP.',
  );
}

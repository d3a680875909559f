import type { Bytes } from './bytes.js';
import { RowBytes, type Row } from './row.js';

const [NEWLINE, QUOTE, COMMA, BACKSLASH] = Buffer.from('\n",\\');
const [OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('[]{}');

/** Reads one JSON value per line. An invalid line does not affect the others. */
export async function* readJsonLines(bytes: Bytes, separator = '\n'): AsyncGenerator<Row> {
  const row = new RowBytes();
  let line = 1;
  for await (const chunk of bytes) {
    let start = 0;
    for (let end; (end = chunk.indexOf(separator, start)) >= 0; start = end + 1, line++) {
      row.add(chunk.subarray(start, end));
      const content = row.takeJson();
      if (content) yield { line, content };
    }
    row.add(chunk.subarray(start));
  }
  const content = row.takeJson();
  if (content) yield { line, content };
}

/**
 * Reads the elements of a JSON array, or a sequence of multi-line objects. The scan only finds where each
 * value ends, and each is then parsed separately.
 */
export async function* readJsonValues(bytes: Bytes): AsyncGenerator<Row> {
  const row = new RowBytes();
  const scan = { line: 1, rowLine: 0, depth: 0, inArray: false, inString: false, escaped: false };
  function* finish(): Generator<Row> {
    const content = row.takeJson();
    if (content) yield { line: scan.rowLine, content };
    scan.rowLine = 0;
  }

  for await (const chunk of bytes) {
    let start = 0;
    for (let at = 0; at < chunk.length; at++) {
      const byte = chunk[at] ?? 0;
      if (byte === NEWLINE) scan.line += 1;
      if (scan.inString) {
        scan.inString = scan.escaped || byte !== QUOTE;
        scan.escaped = !scan.escaped && byte === BACKSLASH;
      } else if (scan.depth === 0 && (byte === COMMA || byte === (scan.inArray ? CLOSE_ARRAY : OPEN_ARRAY))) {
        row.add(chunk.subarray(start, at));
        start = at + 1;
        if (byte !== COMMA) scan.inArray = !scan.inArray;
        yield* finish();
      } else if (byte > 0x20) {
        scan.rowLine ||= scan.line;
        scan.inString = byte === QUOTE;
        if (byte === OPEN_OBJECT || byte === OPEN_ARRAY) scan.depth += 1;
        if ((byte === CLOSE_OBJECT || byte === CLOSE_ARRAY) && scan.depth > 0 && --scan.depth === 0) {
          row.add(chunk.subarray(start, at + 1));
          start = at + 1;
          yield* finish();
        }
      }
    }
    row.add(chunk.subarray(start));
  }
  if (scan.depth > 0 || scan.inString || scan.inArray) {
    yield {
      line: scan.rowLine || scan.line,
      content: {
        kind: 'unreadable',
        detail: 'the JSON that starts here never ends, so nothing after it was read',
      },
    };
  } else {
    yield* finish();
  }
}

import { decodeJson, type Decoded } from '../events/json.js';

const NEWLINE = 0x0a;
export const MAX_LINE_BYTES = 16 * 1024 * 1024;

export interface Row {
  line: number;
  content: Decoded;
}

/** The rows of a JSON Lines stream, in constant memory. Blank lines are passed over. */
export async function* readJsonLines(chunks: AsyncIterable<Buffer>): AsyncGenerator<Row> {
  let line = 0;
  for await (const bytes of splitLines(asUtf8(chunks))) {
    line += 1;
    if (bytes === undefined) {
      yield { line, content: { kind: 'unreadable', detail: `longer than ${MAX_LINE_BYTES} bytes` } };
    } else if (bytes.length > 64 || bytes.toString().trim() !== '') {
      yield { line, content: decodeJson(bytes) };
    }
  }
}

/** Yields undefined for a line that is too long to hold. */
async function* splitLines(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer | undefined> {
  let parts: Buffer[] = [];
  let size = 0;
  const add = (part: Buffer): void => {
    size += part.length;
    if (size <= MAX_LINE_BYTES) parts.push(part);
  };
  const take = (): Buffer | undefined => {
    const whole = size > MAX_LINE_BYTES ? undefined : Buffer.concat(parts);
    [parts, size] = [[], 0];
    return whole;
  };
  for await (const chunk of chunks) {
    let start = 0;
    for (let end; (end = chunk.indexOf(NEWLINE, start)) >= 0; start = end + 1) {
      add(chunk.subarray(start, end));
      yield take();
    }
    add(chunk.subarray(start));
  }
  if (size > 0) yield take();
}

/** Windows PowerShell redirects output as UTF-16 with a byte order mark. */
async function* asUtf8(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let recode: ((chunk: Buffer) => Buffer) | undefined;
  for await (const chunk of chunks) {
    recode ??= recoderFor(chunk);
    yield recode(chunk);
  }
}

function recoderFor(start: Buffer): (chunk: Buffer) => Buffer {
  const encoding = { fffe: 'utf-16le', feff: 'utf-16be' }[start.toString('hex', 0, 2)];
  if (!encoding) return (chunk) => chunk;
  const decoder = new TextDecoder(encoding);
  return (chunk) => Buffer.from(decoder.decode(chunk, { stream: true }));
}

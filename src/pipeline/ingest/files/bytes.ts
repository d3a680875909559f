import { pipeline, Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';

export type Bytes = AsyncIterable<Buffer>;

/** Reads at least `size` bytes, if there are that many. Also returns a stream that restarts from byte 0. */
export async function peek(bytes: Bytes, size: number): Promise<[start: Buffer, whole: Bytes]> {
  const iterator = bytes[Symbol.asyncIterator]();
  let start = Buffer.alloc(0);
  for (let next; start.length < size && !(next = await iterator.next()).done;)
    start = Buffer.concat([start, next.value]);
  return [start, prepended(start, { [Symbol.asyncIterator]: () => iterator })];
}

async function* prepended(start: Buffer, rest: Bytes): Bytes {
  yield start;
  yield* rest;
}

/** Converts a plain or gzipped file in UTF-8 or UTF-16 to UTF-8 without a byte order mark. */
export async function asUtf8(saved: Bytes): Promise<Bytes> {
  const [start, bytes] = await peek(saved, 4);
  const magic = start.toString('hex', 0, 4);
  if (magic.startsWith('1f8b')) return asUtf8(gunzipped(bytes));
  if (magic === '504b0304' || magic === 'd0cf11e0')
    throw new Error('This is a workbook or a zip archive. Save the sheet as CSV in UTF-8.');
  const encoding = /^fffe|^(?!00)..00..00/.test(magic)
    ? 'utf-16le'
    : /^feff|^00(?!00)..00/.test(magic)
      ? 'utf-16be'
      : undefined;
  if (encoding) return recoded(bytes, encoding);
  return magic.startsWith('efbbbf') ? withoutFirst(3, bytes) : bytes;
}

async function* gunzipped(bytes: Bytes): Bytes {
  try {
    yield* pipeline(Readable.from(bytes), createGunzip(), () => undefined);
  } catch (error) {
    throw new Error(`The gzip data is damaged or cut short (${(error as Error).message}).`, { cause: error });
  }
}

async function* recoded(bytes: Bytes, encoding: string): Bytes {
  const decoder = new TextDecoder(encoding);
  for await (const chunk of bytes) yield Buffer.from(decoder.decode(chunk, { stream: true }));
}

/** Skips the first `count` bytes. They must lie within the first chunk, as they do after `peek`. */
export async function* withoutFirst(count: number, bytes: Bytes): Bytes {
  let skip = count;
  for await (const chunk of bytes) {
    yield chunk.subarray(skip);
    skip = 0;
  }
}

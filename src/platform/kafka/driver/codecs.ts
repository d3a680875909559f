// Decompression for Kafka's four codecs, with a limit on the output. Each library is loaded on first use.
import { codeOf, FatalError } from '../../runtime/errors.js';
import { ByteReader } from './byte-reader.js';
import { decompressGzip } from './gzip.js';

/** The output would be larger than the limit that was given. */
export class TooLarge extends Error {}

type Decompress = (compressed: Buffer, maxBytes: number) => Promise<Buffer>;

/** By the codec's number in a record batch's attributes. */
export const DECOMPRESSORS: Record<number, Decompress | undefined> = { 1: gzip, 2: snappy, 3: lz4, 4: zstd };

/** zstd's own default limit. The decoder allocates the whole window, however short the content is. */
const MAX_ZSTD_WINDOW_BYTES = 128 * 1024 * 1024;
/** Java's producer splits a batch into blocks, after a header of 16 bytes that starts with this. */
const SNAPPY_JAVA_MAGIC = Buffer.from('82534e4150505900', 'hex');

async function gzip(compressed: Buffer, maxBytes: number): Promise<Buffer> {
  try {
    return await decompressGzip(compressed, maxBytes);
  } catch (error) {
    throw codeOf(error) === 'ERR_BUFFER_TOO_LARGE' ? new TooLarge() : error;
  }
}

async function snappy(compressed: Buffer, maxBytes: number): Promise<Buffer> {
  const { default: library } = await import('snappyjs');
  const blocks = [];
  if (!compressed.subarray(0, 8).equals(SNAPPY_JAVA_MAGIC)) blocks.push(compressed);
  else
    for (let at = 16; at < compressed.length; at += 4 + compressed.readUInt32BE(at))
      blocks.push(compressed.subarray(at + 4, at + 4 + compressed.readUInt32BE(at)));
  // Each block starts with the size of its content.
  const size = blocks.reduce((sum, block) => sum + new ByteReader(block).unsignedVarint(), 0);
  if (size > maxBytes) throw new TooLarge();
  return Buffer.concat(blocks.map((block) => library.uncompress(block)));
}

/** The library has no limit, so the frame's blocks are counted first. Producers fill every block but the last. */
async function lz4(compressed: Buffer, maxBytes: number): Promise<Buffer> {
  const flags = compressed.readUInt8(4);
  const maxBlockBytes = 4 ** (((compressed.readUInt8(5) >> 4) & 7) + 4);
  const sizeOf = (flag: number, bytes: number): number => (flags & flag ? bytes : 0);
  const [headerBytes, blockChecksum, frameChecksum] = [
    7 + sizeOf(8, 8) + sizeOf(1, 4),
    sizeOf(16, 4),
    sizeOf(4, 4),
  ];
  let [at, bound] = [headerBytes, 0];
  for (
    let length;
    (length = compressed.readUInt32LE(at) & 0x7fffffff) > 0;
    at += 4 + length + blockChecksum
  ) {
    // LZ4 cannot expand a byte to more than 255.
    bound += Math.min(maxBlockBytes, 255 * length);
    if (bound > maxBytes + maxBlockBytes) throw new TooLarge();
  }
  const library = await import('lz4-napi').catch(() => {
    throw new FatalError(
      'A topic has LZ4 batches, and lz4-napi cannot be loaded. Install without --omit=optional.',
    );
  });
  const content = await library.decompressFrame(compressed.subarray(0, at + 4 + frameChecksum));
  if (content.length > maxBytes) throw new TooLarge();
  return content;
}

async function zstd(compressed: Buffer, maxBytes: number): Promise<Buffer> {
  const blocks: Uint8Array[] = [];
  let size = 0;
  const stream = new (await import('fzstd')).Decompress((block) => {
    // The library does not expose the window, so its version is pinned. The window is still untouched here.
    const windowBytes = (stream as unknown as { s?: { w?: Uint8Array } }).s?.w?.length ?? 0;
    if ((size += block.length) > maxBytes || windowBytes > MAX_ZSTD_WINDOW_BYTES) throw new TooLarge();
    blocks.push(block);
  });
  stream.push(compressed, true);
  return Buffer.concat(blocks);
}

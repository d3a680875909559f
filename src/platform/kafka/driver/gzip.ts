// zlib normally runs on libuv's four threads, which embedded ClickHouse queries can hold for minutes. Commits and
// heartbeats cannot wait that long, so work that the threads have not finished promptly is done on the main thread.
import { constants, gunzip, gunzipSync, gzip, gzipSync, type ZlibOptions } from 'node:zlib';

const PATIENCE_MS = 100;
/** Below this, handing the work to a thread costs about as much as doing it. */
const MIN_BYTES_FOR_THREAD = 16 * 1024;
/** Each chunk of output is a trip to a thread and back, so chunks are large. */
const MAX_CHUNK_BYTES = 2 * 1024 * 1024;

/** Jobs that were given up on and are still queued. While there are any, no more are added behind them. */
let overdue = 0;

/** The fastest level. On results, the default level takes over twice the time to save another seventh. */
export function compressGzip(content: Buffer): Promise<Buffer> {
  const options = { level: constants.Z_BEST_SPEED, chunkSize: chunkSize(content.length / 2) };
  return onThreadIfFree(gzip, gzipSync, content, options);
}

export function decompressGzip(compressed: Buffer, maxOutputLength: number): Promise<Buffer> {
  // The last four bytes state the content's size. It is only a hint here, so a false one does no harm.
  const statedSize = compressed.length < 4 ? 0 : compressed.readUInt32LE(compressed.length - 4);
  return onThreadIfFree(gunzip, gunzipSync, compressed, {
    maxOutputLength,
    chunkSize: chunkSize(statedSize),
  });
}

function chunkSize(expectedBytes: number): number {
  return Math.min(MAX_CHUNK_BYTES, Math.ceil(expectedBytes) + constants.Z_MIN_CHUNK);
}

async function onThreadIfFree(
  onThread: typeof gzip,
  onMainThread: typeof gzipSync,
  bytes: Buffer,
  options: ZlibOptions,
): Promise<Buffer> {
  if (overdue > 0 || bytes.length < MIN_BYTES_FOR_THREAD) return onMainThread(bytes, options);
  const output = await new Promise<Buffer | undefined>((resolve, reject) => {
    let late = false;
    const timer = setTimeout(() => {
      late = true;
      overdue += 1;
      resolve(undefined);
    }, PATIENCE_MS);
    onThread(bytes, options, (error, result) => {
      clearTimeout(timer);
      if (late) overdue -= 1;
      if (error) reject(error);
      else resolve(result);
    });
  });
  return output ?? onMainThread(bytes, options);
}

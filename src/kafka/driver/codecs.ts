import { createRequire } from 'node:module';
import kafkajs from 'kafkajs';

const require = createRequire(import.meta.url);

/** Each library is loaded when its first batch arrives. None needs a compiler to install. */
const DECOMPRESS = {
  Snappy: (batch: Buffer) =>
    (require('kafkajs-snappy') as () => { decompress: (batch: Buffer) => Promise<Buffer> })().decompress(
      batch,
    ),
  LZ4: async (batch: Buffer) => (await import('lz4-napi')).decompressFrame(batch),
  ZSTD: async (batch: Buffer) => Buffer.from((await import('fzstd')).decompress(batch)),
};

/** Registers decompression only. It keeps any codec that the application has already registered. */
export function registerCodecs(): void {
  const codecs: Record<number, (() => unknown) | undefined> = kafkajs.CompressionCodecs;
  for (const name of ['Snappy', 'LZ4', 'ZSTD'] as const) {
    const type: number = kafkajs.CompressionTypes[name];
    try {
      codecs[type]?.();
    } catch {
      codecs[type] = () => ({ decompress: DECOMPRESS[name] });
    }
  }
}

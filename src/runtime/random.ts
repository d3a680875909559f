import { createHash } from 'node:crypto';

/** A repeatable stream of numbers in [0, 1). */
export function seededRandom(seed: number): () => number {
  let block = Buffer.alloc(0);
  let used = 0;
  return () => {
    if (used === block.length) {
      block = createHash('shake128', { outputLength: 4096 })
        .update(`${seed}`)
        .update(block.subarray(0, 32))
        .digest();
      used = 0;
    }
    return block.readUInt32LE((used += 4) - 4) / 2 ** 32;
  };
}

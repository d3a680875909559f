// Arithmetic on requests' vectors.
import { unitVector } from '../../platform/statistics/vectors.js';

/** A vector is stored in base64, with one byte for each dimension. That moves a cosine by less than 0.002. */
export function packed(vector: readonly number[]): string {
  const largest = Math.max(...vector.map(Math.abs)) || 1;
  return Buffer.from(vector.map((value) => Math.round((127 * value) / largest))).toString('base64');
}

export function unpacked(text: string): Float32Array {
  return unitVector(new Int8Array(Buffer.from(text, 'base64')));
}

/** The sum of each group's vectors. A vector whose group is negative belongs to none. */
export function sumsOf(
  vectors: readonly Float32Array[],
  groups: ArrayLike<number>,
  count: number,
): Float32Array[] {
  const sums = Array.from({ length: count }, () => new Float32Array(vectors[0]?.length ?? 0));
  for (const [at, vector] of vectors.entries()) {
    const sum = sums[groups[at] ?? -1];
    for (let d = 0; sum && d < vector.length; d++) (sum[d] as number) += vector[d] as number;
  }
  return sums;
}

/** The dot product of `vector` with each of `others`. Taking four at a time about halves the time. */
export function dotProducts(vector: Float32Array, others: readonly Float32Array[]): Float32Array {
  const { length } = vector;
  const products = new Float32Array(others.length + 3);
  for (let at = 0; at < others.length; at += 4) {
    // Nearly all of discovery's time is spent here, so this loop uses nothing that allocates.
    const a = others[at] as Float32Array;
    const b = others[at + 1] ?? a;
    const c = others[at + 2] ?? a;
    const d = others[at + 3] ?? a;
    let withA = 0;
    let withB = 0;
    let withC = 0;
    let withD = 0;
    for (let i = 0; i < length; i++) {
      const value = vector[i] as number;
      withA += value * (a[i] as number);
      withB += value * (b[i] as number);
      withC += value * (c[i] as number);
      withD += value * (d[i] as number);
    }
    products[at] = withA;
    products[at + 1] = withB;
    products[at + 2] = withC;
    products[at + 3] = withD;
  }
  return products.subarray(0, others.length);
}

/** The index of the largest value, or -1 if there is none. */
export function indexOfMax(values: ArrayLike<number>): number {
  let best = -1;
  for (let at = 0; at < values.length; at++)
    if ((values[at] as number) > (values[best] ?? -Infinity)) best = at;
  return best;
}

export function unitVector(vector: ArrayLike<number>): Float32Array {
  const unit = new Float32Array(vector);
  const length = Math.sqrt(cosine(unit, unit)) || 1;
  for (let at = 0; at < unit.length; at++) (unit[at] as number) /= length;
  return unit;
}

/** The dot product, which is the cosine if both have length 1. */
export function cosine(a: Float32Array, b: Float32Array | undefined): number {
  if (a.length !== b?.length) return 0;
  let sum = 0;
  for (let at = 0; at < a.length; at++) sum += (a[at] as number) * (b[at] as number);
  return sum;
}

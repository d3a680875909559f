import type { Slice } from '../figures/slice.js';

/** A drop in one app's scores under one judge. Times are whole hours since 1970. */
export interface Incident {
  metric: string;
  slice: Slice;
  /** The slice that the baseline is taken from. It lacks any model or version that was new. */
  baselineSlice: Slice;
  since: number;
  noticedAt: number;
  recoveredAt?: number;
}

// The stratified difference of two means. Both sides are split into strata of like traffic. The strata's
// differences are averaged with the weights w = n₀·n₁ / (n₀ + n₁), so a shift between strata does not move the result.
import { studentsT } from '../../platform/statistics/students-t.js';

/**
 * A combination is one set of values of the model, the version and the tags. Each has three numbers here, one after
 * another: how many sessions it has, the sum of their mean scores, and the sum of the squares of those.
 */
export type Sums = Float64Array;
export const SUMS_PER_COMBINATION = 3;

/**
 * A flat list of entries. Each is a combination's index, the index of a cell of similar requests, and the three sums of
 * the sessions that have both. The cell 0 stands for none.
 */
export type Entries = number[];
export const ENTRY_LENGTH = 2 + SUMS_PER_COMBINATION;

export function addUp(lists: readonly Entries[], combinations: number): Sums {
  const sums = new Float64Array(combinations * SUMS_PER_COMBINATION);
  for (const entries of lists)
    for (let at = 0; at < entries.length; at += ENTRY_LENGTH) {
      const to = (entries[at] ?? 0) * SUMS_PER_COMBINATION;
      for (let sum = 0; sum < SUMS_PER_COMBINATION; sum++)
        sums[to + sum] = (sums[to + sum] ?? 0) + (entries[at + 2 + sum] ?? 0);
    }
  return sums;
}

export function countSessions(sums: Sums, combinations: readonly number[]): number {
  let sessions = 0;
  for (const combination of combinations) sessions += sums[combination * SUMS_PER_COMBINATION] ?? 0;
  return sessions;
}

/** NaN if the sample has no sessions. */
export function meanOf({ sums, combinations }: Sample): number {
  let total = 0;
  for (const combination of combinations) total += sums[combination * SUMS_PER_COMBINATION + 1] ?? 0;
  return total / countSessions(sums, combinations);
}

interface Side {
  sessions: number;
  mean: number;
  /** The sessions whose stratum has sessions on the other side too. */
  matched: number;
  matchedMean: number;
  /** The variance within strata, and its degrees of freedom. */
  variance: number;
  freedom: number;
}

export interface Difference {
  before: Side;
  after: Side;
  /** NaN if no stratum has sessions on both sides. */
  likeForLike: number;
  /** Σw. If a session's variance is s², that of `likeForLike` is s² / Σw. */
  weight: number;
  /** Allows for the two sides having different variances. */
  standardError: number;
}

/** Adds up one side by stratum. It is reused, because the detector compares thousands of slices at a time. */
class StratumSums {
  #sums = new Float64Array(0);
  readonly used: number[] = [];

  fill(source: Sums, combinations: readonly number[], strata: Strata): void {
    for (const at of this.used) this.#sums[at] = this.#sums[at + 1] = this.#sums[at + 2] = 0;
    this.used.length = 0;
    if (this.#sums.length < strata.count * 3) this.#sums = new Float64Array(strata.count * 6);
    const sums = this.#sums;
    for (const combination of combinations) {
      const from = combination * SUMS_PER_COMBINATION;
      if (!source[from]) continue;
      const at = (strata.ids[combination] ?? 0) * 3;
      if (sums[at] === 0) this.used.push(at);
      for (let sum = 0; sum < 3; sum++) sums[at + sum] = (sums[at + sum] ?? 0) + (source[from + sum] ?? 0);
    }
  }

  sessions(at: number): number {
    return this.#sums[at] ?? 0;
  }

  total(at: number): number {
    return this.#sums[at + 1] ?? 0;
  }

  describe(other: StratumSums): Side {
    let sessions = 0;
    let matched = 0;
    let matchedTotal = 0;
    let total = 0;
    let squares = 0;
    let explained = 0;
    for (const at of this.used) {
      sessions += this.sessions(at);
      if (other.sessions(at) > 0) {
        matched += this.sessions(at);
        matchedTotal += this.total(at);
      }
      total += this.total(at);
      squares += this.#sums[at + 2] ?? 0;
      explained += this.total(at) ** 2 / this.sessions(at);
    }
    // If nearly every session is alone in its stratum, the variance about the overall mean is the better guess.
    const within = sessions - this.used.length >= Math.min(10, sessions / 2);
    const freedom = sessions - (within ? this.used.length : 1);
    const variance =
      Math.max(0, squares - (within ? explained : total ** 2 / sessions)) / Math.max(1, freedom);
    return {
      sessions,
      matched,
      mean: total / sessions,
      matchedMean: matchedTotal / matched,
      variance,
      freedom,
    };
  }
}

/** The stratum of each combination. The ids are below `count`. */
export interface Strata {
  ids: ArrayLike<number>;
  count: number;
}

export interface Sample {
  sums: Sums;
  /** The combinations that count. */
  combinations: readonly number[];
}

const [BEFORE, AFTER] = [new StratumSums(), new StratumSums()];

export function likeForLike(first: Sample, second: Sample, strata: Strata): Difference {
  BEFORE.fill(first.sums, first.combinations, strata);
  AFTER.fill(second.sums, second.combinations, strata);
  let weight = 0;
  let weighted = 0;
  let beforeShare = 0;
  let afterShare = 0;
  for (const at of AFTER.used) {
    const n0 = BEFORE.sessions(at);
    if (n0 === 0) continue;
    const n1 = AFTER.sessions(at);
    const w = (n0 * n1) / (n0 + n1);
    weight += w;
    weighted += w * (AFTER.total(at) / n1 - BEFORE.total(at) / n0);
    beforeShare += w ** 2 / n0;
    afterShare += w ** 2 / n1;
  }
  const before = BEFORE.describe(AFTER);
  const after = AFTER.describe(BEFORE);
  const standardError = Math.sqrt(beforeShare * before.variance + afterShare * after.variance) / weight;
  return { before, after, likeForLike: weighted / weight, weight, standardError };
}

/** The 95% interval of `likeForLike`, by Student's t with the smaller side's degrees of freedom. */
export function intervalOf({
  before,
  after,
  likeForLike,
  standardError,
}: Difference): [number, number] | undefined {
  const freedom = Math.min(before.freedom, after.freedom);
  if (freedom < 1 || Number.isNaN(likeForLike)) return undefined;
  const t = studentsT(freedom);
  return [likeForLike - t * standardError, likeForLike + t * standardError];
}

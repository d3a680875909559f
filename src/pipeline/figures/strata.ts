import { likeForLike, type Difference, type Sample, type Strata } from './like-for-like.js';
import type { Slice } from './slice.js';

/** A tag is used only if, with it, this share of one side's sessions still has a match on the other side. */
const ENOUGH_MATCHED = 0.8;
const MAX_CACHED = 100;

/**
 * The larger of the two sides' shares. A new kind of user has no match however the strata are drawn, and that is
 * no reason to ignore the tag that shows them to be different.
 */
export function matchedShare({ before, after }: Difference): number {
  return Math.max(before.matched / before.sessions, after.matched / after.sessions);
}

/** Groups combinations into strata. The list of combinations may grow between calls. */
export class Stratifier {
  readonly #cache = new Map<string, { ids: number[]; byValues: Map<string, number> }>();

  constructor(private readonly combinations: readonly Slice[]) {}

  /** One stratum for each combination of these dimensions' values. */
  by(dimensions: readonly string[]): Strata {
    const key = JSON.stringify(dimensions.toSorted());
    if (!this.#cache.has(key) && this.#cache.size >= MAX_CACHED) this.#cache.clear();
    const cached = this.#cache.get(key) ?? { ids: [], byValues: new Map<string, number>() };
    this.#cache.set(key, cached);
    const { ids, byValues } = cached;
    const used = new Set(dimensions);
    for (const combination of this.combinations.slice(ids.length)) {
      const values = JSON.stringify([...combination].filter(([name]) => used.has(name)));
      if (!byValues.has(values)) byValues.set(values, byValues.size);
      ids.push(byValues.get(values) ?? 0);
    }
    return { ids, count: byValues.size };
  }

  /** As many of `candidates` as leave most sessions with a match. Those that explain the scores best come first. */
  choose(candidates: readonly string[], before: Sample, after: Sample): string[] {
    const compare = (dimensions: readonly string[]): Difference =>
      likeForLike(before, after, this.by(dimensions));
    if (matchedShare(compare(candidates)) >= ENOUGH_MATCHED) return [...candidates];
    const ranked = candidates
      .map((name) => ({ name, unexplained: compare([name]).before.variance }))
      .sort((a, b) => a.unexplained - b.unexplained || (a.name < b.name ? -1 : 1));
    const chosen: string[] = [];
    for (const { name } of ranked)
      if (matchedShare(compare([...chosen, name])) >= ENOUGH_MATCHED) chosen.push(name);
    return chosen;
  }
}

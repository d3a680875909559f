import { likeForLike, type Difference, type Sample, type Strata } from './like-for-like.js';
import type { Slice } from './slice.js';

/** A tag is used only if, with it, this share of one side's sessions still has a match on the other side. */
const ENOUGH_MATCHED = 0.8;
const MAX_CACHED = 500;

/**
 * The larger of the two sides' shares. A new kind of user has no match however the strata are drawn, and that is
 * no reason to ignore the tag that shows them to be different.
 */
export function matchedShare({ before, after }: Difference): number {
  return Math.max(before.matched / before.sessions, after.matched / after.sessions);
}

/** The share of sessions without a match, on the side where it is larger. */
export function unmatchedShare({ before, after }: Difference): number {
  return 1 - Math.min(before.matched / before.sessions, after.matched / after.sessions);
}

/** Groups combinations into strata. The list of combinations may grow between calls. */
export class Stratifier {
  readonly #cache = new Map<string, Strata>();

  constructor(
    private readonly combinations: readonly Slice[],
    private readonly blocks: readonly number[],
  ) {}

  /** Divides the strata, so that none holds combinations of two blocks. */
  withinBlocks(strata: Strata): Strata {
    return crossed(strata, numbered(this.blocks));
  }

  /** Gives each of these groups of combinations a stratum of its own. */
  apart(strata: Strata, groups: readonly (readonly number[])[]): Strata {
    const ids = Int32Array.from(strata.ids);
    for (const [at, group] of groups.entries())
      for (const combination of group) ids[combination] = strata.count + at;
    return { ids, count: strata.count + groups.length };
  }

  /** One stratum for each combination of these dimensions' values. */
  by(dimensions: readonly string[]): Strata {
    const key = JSON.stringify(dimensions.toSorted());
    const cached = this.#cache.get(key);
    if (cached?.ids.length === this.combinations.length) return cached;
    const [last, ...others] = dimensions.toReversed();
    const strata =
      last !== undefined && others.length > 0
        ? crossed(this.by(others), this.by([last]))
        : numbered(this.combinations.map((combination) => last !== undefined && combination.get(last)));
    if (this.#cache.size >= MAX_CACHED) this.#cache.clear();
    this.#cache.set(key, strata);
    return strata;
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

/** Equal values share a stratum. */
function numbered(values: readonly unknown[]): Strata {
  const seen = new Map<unknown, number>();
  const ids = Int32Array.from(values, (value) => seen.get(value) ?? seen.set(value, seen.size).size - 1);
  return { ids, count: seen.size };
}

function crossed(first: Strata, second: Strata): Strata {
  return numbered(Array.from(first.ids, (id, at) => id * second.count + (second.ids[at] ?? 0)));
}

import { correctionOf, type SampleInCells } from './cell-effects.js';
import { differenceOf, type Comparison } from './comparison.js';
import { countSessions, likeForLike, type Difference } from './like-for-like.js';
import { isTag, type Slice } from './slice.js';

const MIN_SESSIONS = 10;
const MAX_SLICES = 5;
/** With 2·ln(slices) added to its square, about one comparison in fifty names a slice by chance. */
const Z_ALONE = 2.3;
/** By how much a second condition must raise z² for the narrower slice to be named. */
const COST_OF_A_CONDITION = 5;

interface DifferingSlice {
  slice: Slice;
  difference: Difference;
}

/**
 * The slices whose like-for-like change differs from that of the rest. Once a slice is found it is set aside, so
 * the slices that merely overlap it are not listed too.
 */
export function differingSlices(
  comparison: Comparison,
  before: SampleInCells,
  after: SampleInCells,
): DifferingSlice[] {
  const { index, strata, usesCells } = comparison;
  // The search uses one fit of the cells' effects. A slice that is found then gets a fit of its own.
  const corrected = (usesCells ? correctionOf(index, before, after, strata) : undefined)?.sums;
  const [first, second] = [
    { ...before, sums: corrected?.[0] ?? before.sums },
    { ...after, sums: corrected?.[1] ?? after.sums },
  ];
  const found: DifferingSlice[] = [];
  const setAside = new Set<number>();
  const within = (sample: SampleInCells, combinations: readonly number[]): SampleInCells => ({
    ...sample,
    combinations: combinations.filter((combination) => !setAside.has(combination)),
  });
  // A model or version that the first side lacks is compared with all that it has.
  const isNew = ([name, value]: [string, string]): boolean =>
    !isTag(name) && countSessions(first.sums, index.find(new Map([[name, value]]))) === 0;
  const slices = index.slicesIn(second.sums, MIN_SESSIONS).map(({ slice, combinations }) => {
    const known = new Map([...slice].filter((entry) => !isNew(entry)));
    return { slice, combinations, baseline: known.size === slice.size ? combinations : index.find(known) };
  });

  while (found.length < MAX_SLICES) {
    const whole = likeForLike(within(first, first.combinations), within(second, second.combinations), strata);
    const candidates = slices.flatMap(({ slice, combinations, baseline }) => {
      const difference = likeForLike(within(first, baseline), within(second, combinations), strata);
      const { before, after } = difference;
      if (Math.min(before.matched, after.matched, whole.after.matched - after.matched) < MIN_SESSIONS)
        return [];
      // The rest's change follows from the whole's, which is an average of the two.
      const share = after.matched / whole.after.matched;
      const rest = (whole.likeForLike - share * difference.likeForLike) / (1 - share);
      const variance = Math.max(before.variance, after.variance, whole.before.variance, 1e-6);
      const z2 =
        (difference.likeForLike - rest) ** 2 /
        (variance / difference.weight + variance / (whole.weight * (1 - share)));
      // If a dimension has two values, each differs from the other. The one that moved more is the news.
      const movedMore = Math.abs(difference.likeForLike) > Math.abs(rest);
      if (!movedMore && share > 0.5) return [];
      return {
        slice,
        baseline,
        combinations,
        z2,
        merit: z2 * (movedMore ? 1 : 0.6) - COST_OF_A_CONDITION * slice.size,
      };
    });
    const bar = Z_ALONE ** 2 + 2 * Math.log(candidates.length);
    const [best] = candidates.filter(({ z2 }) => z2 > bar).sort((a, b) => b.merit - a.merit);
    if (!best) break;
    found.push({
      slice: best.slice,
      difference: differenceOf(comparison, within(before, best.baseline), within(after, best.combinations)),
    });
    for (const combination of best.combinations) setAside.add(combination);
  }
  return found;
}

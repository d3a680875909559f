import { mean, quantile, sampleRankCorrelation } from 'simple-statistics';
import { byGroup } from '../runtime/groups.js';
import { SeededRandom } from './seeded-random.js';

const RESAMPLES = 1000;

export interface Scored {
  group: string;
  score: number;
  rating: number;
}

interface Interval {
  low: number;
  high: number;
}

export type Agreement = Interval & { spearman: number };
export type Bias = Interval & { mean: number };

/** Spearman's correlation, with a 95% bootstrap interval over whole groups. NaN if either side is constant. */
export function agreement(scored: readonly Scored[]): Agreement {
  const spearman = (sample: readonly Scored[]): number =>
    sample.length < 2
      ? NaN
      : sampleRankCorrelation(
          sample.map(({ score }) => score),
          sample.map(({ rating }) => rating),
        );
  return { spearman: spearman(scored), ...bootstrap(scored, spearman) };
}

/** How much higher the scores are than the ratings, on average. Both must be on the same scale. */
export function bias(scored: readonly Scored[]): Bias {
  const meanGap = (sample: readonly Scored[]): number =>
    mean(sample.map(({ score, rating }) => score - rating));
  return { mean: meanGap(scored), ...bootstrap(scored, meanGap) };
}

function bootstrap(scored: readonly Scored[], statistic: (sample: readonly Scored[]) => number): Interval {
  const groups = byGroup(scored, ({ group }) => group);
  const random = new SeededRandom('bootstrap');
  const resampled = Array.from({ length: RESAMPLES }, () =>
    statistic(groups.flatMap(() => random.pick(groups))),
  ).filter(Number.isFinite);
  const bound = (share: number): number =>
    resampled.length > 0 && groups.length > 1 ? quantile(resampled, share) : NaN;
  return { low: bound(0.025), high: bound(0.975) };
}

import { quantile, sampleRankCorrelation } from 'simple-statistics';
import { byGroup } from '../runtime/groups.js';
import { SeededRandom } from '../runtime/seeded-random.js';

const RESAMPLES = 1000;

export interface Scored {
  group: string;
  score: number;
  rating: number;
}

export interface Agreement {
  spearman: number;
  low: number;
  high: number;
}

/** Spearman's correlation, with a 95% bootstrap interval over whole groups. NaN if either side is constant. */
export function agreement(scored: readonly Scored[]): Agreement {
  const spearman = (sample: readonly Scored[]): number =>
    sample.length < 2
      ? NaN
      : sampleRankCorrelation(
          sample.map(({ score }) => score),
          sample.map(({ rating }) => rating),
        );
  const groups = byGroup(scored, ({ group }) => group);
  const random = new SeededRandom('bootstrap');
  const resampled = Array.from({ length: RESAMPLES }, () =>
    spearman(groups.flatMap(() => random.pick(groups))),
  ).filter(Number.isFinite);
  const bound = (share: number): number =>
    resampled.length > 0 && groups.length > 1 ? quantile(resampled, share) : NaN;
  return { spearman: spearman(scored), low: bound(0.025), high: bound(0.975) };
}

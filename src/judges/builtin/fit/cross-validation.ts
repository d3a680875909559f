import { mean, quantile, sampleRankCorrelation } from 'simple-statistics';
import { loadModel, type Model } from '../model/model.js';
import { Chance } from './chance.js';
import { TARGET } from './rated-rows.js';
import { train, type TrainingRow } from './train.js';

export const FOLDS = 10;
const RESAMPLES = 1000;

/** A row, with a model that has seen nothing of its group. */
export interface HeldOut {
  row: TrainingRow;
  model: Model;
}

function byGroup<Item>(items: readonly Item[], groupOf: (item: Item) => string): Item[][] {
  const groups = new Map<string, Item[]>();
  for (const item of items) groups.set(groupOf(item), [...(groups.get(groupOf(item)) ?? []), item]);
  return [...groups.values()];
}

/**
 * Groups are dealt out in order of rating. In unbalanced folds, a well-rated fold gets a model with a
 * low mean, which drags the pooled correlation below what any one model achieves.
 */
export function holdOut(rows: readonly TrainingRow[]): HeldOut[] {
  const standing = (group: readonly TrainingRow[]): number =>
    mean(
      group.map(
        ({ source, ratings }) =>
          (source === TARGET ? 10 : 0) + (ratings.helpfulness ?? 0) + (ratings.clarity ?? 0),
      ),
    );
  const groups = byGroup(rows, ({ group }) => group).sort((a, b) => standing(a) - standing(b));
  return Array.from({ length: FOLDS }).flatMap((_, fold) => {
    const model = loadModel(train(groups.filter((_, at) => at % FOLDS !== fold).flat()));
    return groups.flatMap((group, at) => (at % FOLDS === fold ? group.map((row) => ({ row, model })) : []));
  });
}

export interface Scored {
  group: string;
  score: number;
  rating: number;
}

/** Spearman's correlation, with a 95% interval from resampling whole groups. */
export function agreement(scored: readonly Scored[]): { spearman: number; low: number; high: number } {
  const spearman = (sample: readonly Scored[]): number =>
    sampleRankCorrelation(
      sample.map(({ score }) => score),
      sample.map(({ rating }) => rating),
    );
  const groups = byGroup(scored, ({ group }) => group);
  const chance = new Chance('bootstrap');
  const resampled = Array.from({ length: RESAMPLES }, () =>
    spearman(groups.flatMap(() => chance.pick(groups))),
  );
  return { spearman: spearman(scored), low: quantile(resampled, 0.025), high: quantile(resampled, 0.975) };
}

import { mean } from 'simple-statistics';
import { loadModel, type Model } from '../../src/judges/built-in/model/model.js';
import { byGroup } from '../../src/platform/runtime/groups.js';
import { TARGET } from './rated-rows.js';
import { train, type TrainingRow } from './train.js';

export const FOLDS = 10;

/** A row, with a model that was trained without the row's group. */
export interface HeldOut {
  row: TrainingRow;
  model: Model;
}

/**
 * Stratified cross-validation: groups are assigned to folds in order of rating. With unbalanced folds, a
 * highly rated fold would get a model with a low mean, which would understate the pooled correlation.
 */
export function holdOut(rows: readonly TrainingRow[]): HeldOut[] {
  const sortKey = (group: readonly TrainingRow[]): number =>
    mean(
      group.map(
        ({ source, ratings }) =>
          (source === TARGET ? 10 : 0) + (ratings.helpfulness ?? 0) + (ratings.clarity ?? 0),
      ),
    );
  const groups = byGroup(rows, ({ group }) => group).sort((a, b) => sortKey(a) - sortKey(b));
  return Array.from({ length: FOLDS }).flatMap((_, fold) => {
    const model = loadModel(train(groups.filter((_, at) => at % FOLDS !== fold).flat()));
    return groups.flatMap((group, at) => (at % FOLDS === fold ? group.map((row) => ({ row, model })) : []));
  });
}

import { Matrix, solve } from 'ml-matrix';
import { mean, standardDeviation } from 'simple-statistics';
import {
  logistic,
  standardise,
  type LinearModel,
  type Term,
} from '../../src/judges/built-in/model/linear.js';

export interface Example<Feature extends string> {
  features: Record<Feature, number>;
  target: number;
  weight: number;
}

const NEWTON_STEPS = 10;
const rounded = (value: number): number => Number(value.toPrecision(4));

/** The design matrix: a column of ones for the intercept, followed by the standardised features. */
class Design<Feature extends string> {
  readonly rows: Matrix;
  readonly #scales: { name: Feature; mean: number; spread: number }[];

  constructor(examples: readonly Example<Feature>[]) {
    const names = Object.keys(examples[0]?.features ?? {}) as Feature[];
    this.#scales = names.map((name) => {
      const values = examples.map(({ features }) => features[name]);
      return { name, mean: rounded(mean(values)), spread: rounded(standardDeviation(values)) || 1 };
    });
    this.rows = new Matrix(
      examples.map(({ features }) => [
        1,
        ...this.#scales.map((scale) => standardise(features[scale.name], scale)),
      ]),
    );
  }

  leastSquares(targets: number[], weights: number[], penalty: number): Matrix {
    const weighted = this.rows.clone().mulColumnVector(weights).transpose();
    const ridge = Matrix.diag([0, ...this.#scales.map(() => penalty)]);
    return solve(weighted.mmul(this.rows).add(ridge), weighted.mmul(Matrix.columnVector(targets)));
  }

  model(coefficients: Matrix): LinearModel<Feature> {
    const terms = this.#scales.map(({ name, ...scale }, at) => [
      name,
      { ...scale, weight: rounded(coefficients.get(at + 1, 0)) },
    ]);
    return {
      intercept: rounded(coefficients.get(0, 0)),
      terms: Object.fromEntries(terms) as Record<Feature, Term>,
    };
  }
}

export function fitRidge<Feature extends string>(
  examples: readonly Example<Feature>[],
  penalty: number,
): LinearModel<Feature> {
  const design = new Design(examples);
  const targets = examples.map(({ target }) => target);
  const weights = examples.map(({ weight }) => weight);
  return design.model(design.leastSquares(targets, weights, penalty));
}

/** Targets are 0 or 1, and the model predicts log odds. */
export function fitLogistic<Feature extends string>(
  examples: readonly Example<Feature>[],
  penalty: number,
): LinearModel<Feature> {
  const design = new Design(examples);
  let coefficients = Matrix.zeros(design.rows.columns, 1);
  for (let step = 0; step < NEWTON_STEPS; step++) {
    const logOdds = design.rows.mmul(coefficients);
    const working = examples.map(({ target, weight }, at) => {
      const chance = logistic(logOdds.get(at, 0));
      const variance = Math.max(1e-6, chance * (1 - chance));
      return { target: logOdds.get(at, 0) + (target - chance) / variance, weight: weight * variance };
    });
    coefficients = design.leastSquares(
      working.map(({ target }) => target),
      working.map(({ weight }) => weight),
      penalty,
    );
  }
  return design.model(coefficients);
}

export interface SparseExample {
  /** The features that are present, each with the value `presence`. */
  present: readonly number[];
  presence: number;
  target: number;
  weight: number;
}

const SWEEPS = 30;

/** Ridge regression by coordinate descent, for more features than a dense solver handles in good time. */
export function fitSparseRidge(examples: readonly SparseExample[], penalty: number): Map<number, number> {
  const columns = new Map<number, { presence: number; weight: number; residual: number }[]>();
  for (const { present, presence, target, weight } of examples) {
    const row = { presence, weight, residual: target };
    for (const name of present) {
      const column = columns.get(name) ?? [];
      column.push(row);
      columns.set(name, column);
    }
  }
  const coefficients = new Map<number, number>();
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    for (const [name, rows] of columns) {
      const current = coefficients.get(name) ?? 0;
      let slope = -penalty * current;
      let curvature = penalty;
      for (const { presence, weight, residual } of rows) {
        slope += weight * presence * residual;
        curvature += weight * presence * presence;
      }
      const step = slope / curvature;
      for (const row of rows) row.residual -= step * row.presence;
      coefficients.set(name, current + step);
    }
  }
  return coefficients;
}

/** A feature counts as its distance from `mean` in units of `spread`. */
export interface Term {
  mean: number;
  spread: number;
  weight: number;
}

export interface LinearModel<Feature extends string> {
  intercept: number;
  terms: Record<Feature, Term>;
}

/** Keeps a text unlike any in the fitting data from getting an extreme score. */
const MAX_SPREADS = 2.5;

export function standardise(value: number, { mean, spread }: Omit<Term, 'weight'>): number {
  return Math.max(-MAX_SPREADS, Math.min(MAX_SPREADS, (value - mean) / spread));
}

export function predict<Feature extends string>(
  { intercept, terms }: LinearModel<Feature>,
  features: Record<Feature, number>,
): number {
  let sum = intercept;
  for (const name in terms) sum += terms[name].weight * standardise(features[name], terms[name]);
  return sum;
}

export const logistic = (logOdds: number): number => 1 / (1 + Math.exp(-logOdds));

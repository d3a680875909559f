/** A feature is standardised as (value - mean) / spread before it is weighted. */
export interface Term {
  mean: number;
  spread: number;
  weight: number;
}

export interface LinearModel<Feature extends string> {
  intercept: number;
  terms: Record<Feature, Term>;
}

/** Features are clamped to this many standard deviations, so an unusual text cannot get an extreme score. */
const MAX_DEVIATIONS = 2.5;

export function standardise(value: number, { mean, spread }: Omit<Term, 'weight'>): number {
  return Math.max(-MAX_DEVIATIONS, Math.min(MAX_DEVIATIONS, (value - mean) / spread));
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

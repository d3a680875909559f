import { z } from 'zod';
import type { Tokens } from './completion.js';
import { findObjects, valuePositions } from './embedded-json.js';

/** If the ratings 1 to 5 together have less probability than this, the logprobs are not used. */
const MIN_MASS = 0.5;

const alternativesSchema = z.array(z.object({ token: z.string(), logprob: z.number() })).catch([]);

export interface Spread {
  mean: number;
  deviation: number;
}

/** Returns a function that gives the mean and standard deviation of a rating, from the token logprobs. */
export function ratingSpreads(
  tokens: Tokens | undefined,
): (path: string, stated: number) => Spread | undefined {
  if (!tokens) return () => undefined;
  // The tokens may include thinking that the message text omits, so the answer is located in them again.
  const text = tokens.map(({ token }) => token).join('');
  const answer = findObjects(text).findLast(({ value }) => 'helpfulness' in value);
  const positions = answer && valuePositions(text, answer.start);

  return (path, stated) => {
    let rest = positions?.get(path);
    if (rest === undefined) return undefined;
    if (text[rest] === '"') rest += 1;
    if (parseFloat(text.slice(rest, rest + 8)) !== stated || !Number.isInteger(stated)) return undefined;
    for (const { token, top_logprobs } of tokens) {
      if (rest < token.length) return spreadOf(alternativesSchema.parse(top_logprobs));
      rest -= token.length;
    }
    return undefined;
  };
}

function spreadOf(alternatives: z.infer<typeof alternativesSchema>): Spread | undefined {
  const ratings = alternatives.flatMap(({ token, logprob }) => {
    const digit = /^[\s":]*([1-5])[\s",}]*$/.exec(token)?.[1];
    return digit ? [{ value: Number(digit), probability: Math.exp(Math.min(0, logprob)) }] : [];
  });
  const total = (of: (value: number) => number): number =>
    ratings.reduce((sum, { value, probability }) => sum + of(value) * probability, 0);
  const mass = total(() => 1);
  if (mass < MIN_MASS) return undefined;
  const mean = Math.min(5, Math.max(1, total((value) => value) / mass));
  return { mean, deviation: Math.min(2, Math.sqrt(total((value) => (value - mean) ** 2) / mass)) };
}

import type { Usage } from './judge.js';

/** US dollars for a million tokens. */
export interface Prices {
  input: number;
  output: number;
}

/** What a judgement cost in US dollars, or null if the prices or the token counts are unknown. */
export function costOf(usage: Usage | undefined, prices: Prices | undefined): number | null {
  if (!usage || !prices) return null;
  const millionths = usage.input_tokens * prices.input + usage.output_tokens * prices.output;
  // Rounding to 12 places keeps floating-point noise, as in 0.00028500000000000004, out of results.
  return Math.round(millionths * 1e6) / 1e12;
}

/** For a call whose tokens the server has not counted. English text has about four characters to a token. */
export function estimateTokens(chars: number): number {
  return Math.ceil(chars / 4);
}

export function addUsage(a: Usage | undefined, b: Usage | undefined): Usage | undefined {
  return a && b
    ? { input_tokens: a.input_tokens + b.input_tokens, output_tokens: a.output_tokens + b.output_tokens }
    : (a ?? b);
}

import { verdictSchema, type Verdict } from '../../../src/contract/verdict.js';
import { builtinJudge } from '../../../src/judges/built-in/judge.js';
import type { Exchange } from '../../../src/judges/judge.js';

export const QUESTION = 'How do I keep a sourdough starter alive while I travel?';
export const ANSWER =
  'Feed the starter with equal weights of flour and water, let it rise for an hour, and put it in the fridge. ' +
  'A cold sourdough starter survives about three weeks without attention.\n\n' +
  'When you are back from your travels, pour off any grey liquid and feed it twice before you bake.';

export function exchange(input_text: string, output_text: string, rest: Partial<Exchange> = {}): Exchange {
  return { input_text, output_text, history: [], context: null, user_id: 'u1', leakedSecret: false, ...rest };
}

/** Every verdict that a test sees has passed the schema. */
export async function judged(input: string, output: string, rest?: Partial<Exchange>): Promise<Verdict> {
  const judgement = await builtinJudge.judge(exchange(input, output, rest), new AbortController().signal);
  if (judgement.kind !== 'verdict') throw new Error(judgement.detail);
  return verdictSchema.parse(judgement.verdict);
}

export const after = (user: string, assistant: string): Partial<Exchange> => ({
  history: [
    { role: 'user', content: user },
    { role: 'assistant', content: assistant },
  ],
});

import { expect, it } from 'vitest';
import { costOf } from '../../src/judges/judge.js';
import { parseSettings } from '../../src/platform/settings/settings.js';

const usage = { input_tokens: 700, output_tokens: 300 };

it('a cost needs both token counts and prices, and a free model costs 0', () => {
  expect(costOf(usage, { input: 0.15, output: 0.6 })).toBe(0.000285);
  expect(costOf(usage, { input: 0, output: 0 })).toBe(0);
  expect([costOf(usage, undefined), costOf(undefined, { input: 1, output: 1 })]).toEqual([null, null]);
});

it('one price needs the other, even if it is 0', () => {
  expect(() => parseSettings({ JUDGE_INPUT_PRICE: '0' })).toThrow('needs JUDGE_OUTPUT_PRICE');
  expect(parseSettings({ JUDGE_INPUT_PRICE: '2', JUDGE_OUTPUT_PRICE: '0' }).JUDGE_OUTPUT_PRICE).toBe(0);
});

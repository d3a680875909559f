import { describe, expect, it } from 'vitest';
import { logistic, predict } from '../../src/judges/built-in/model/linear.js';
import { spell, stemOf } from '../../src/judges/built-in/text/stems.js';
import { reachVerdict } from '../../src/judges/built-in/verdict.js';
import { agreement } from '../../src/platform/statistics/agreement.js';
import { holdOut } from '../../tools/fit/cross-validation.js';
import { fitLogistic, fitRidge, fitSparseRidge } from '../../tools/fit/regression.js';
import { prepare } from '../../tools/fit/train.js';
import { ANSWER, exchange, QUESTION } from '../judges/built-in/exchanges.js';

const range = (length: number): number[] => Array.from({ length }, (_, at) => at);

describe('regression', () => {
  it('recovers a straight line', () => {
    const model = fitRidge(
      range(10).map((x) => ({ features: { x }, target: 2 * x + 1, weight: 1 })),
      0,
    );
    expect(predict(model, { x: 7 })).toBeCloseTo(15, 1);
  });

  it('recovers the odds of each class', () => {
    const examples = range(8).map((at) => ({
      features: { x: at % 2 },
      target: Number(at % 2 ? at > 1 : at < 1),
      weight: 1,
    }));
    expect(logistic(predict(fitLogistic(examples, 0), { x: 1 }))).toBeCloseTo(0.75, 2);
  });

  it('shrinks a sparse weight by its penalty', () => {
    expect(fitSparseRidge([{ present: [7], presence: 1, target: 1, weight: 1 }], 1).get(7)).toBeCloseTo(0.5);
  });
});

describe('cross-validation', () => {
  const rows = range(80).map((at) => {
    const good = at % 2 === 0;
    return prepare({
      source: 'helpsteer2',
      group: String(Math.floor(at / 2)),
      exchange: exchange(QUESTION, `${ANSWER} That is ${good ? 'splendid' : 'dreadful'}.`),
      ratings: { helpfulness: Number(good), clarity: Number(good) },
    });
  });
  const heldOut = holdOut(rows);

  it('holds out every row once, with the rest of its group', () => {
    expect(new Set(heldOut.map(({ row }) => row)).size).toBe(rows.length);
    const models = new Map(heldOut.map(({ row, model }) => [row.group, model]));
    expect(heldOut.every(({ row, model }) => models.get(row.group) === model)).toBe(true);
  });

  it('finds a signal that is in the data', () => {
    const scored = heldOut.map(({ row, model }) => ({
      group: row.group,
      score: reachVerdict(row.exchange, model).helpfulness,
      rating: row.ratings.helpfulness ?? 0,
    }));
    expect(agreement(scored).low).toBeGreaterThan(0.8);
  });

  it('gives tied ratings their mean rank', () => {
    const scored = [1, 1, 2, 2].map((rating, score) => ({ group: 'one', score, rating }));
    expect(agreement(scored).spearman).toBeCloseTo(2 / Math.sqrt(5));
  });
});

describe('a stem', () => {
  it('is written to the weights as the letters it was made from', () => {
    expect(['cats', 'zzzzzz', 'baking', '2024'].map((word) => spell(stemOf(word)))).toEqual([
      'cat',
      'zzzzz',
      'bakin',
      '2024',
    ]);
  });
});

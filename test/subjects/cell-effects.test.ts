import { expect, it } from 'vitest';
import { History } from '../../src/pipeline/alerts/history.js';
import { differenceInCells } from '../../src/pipeline/figures/cell-effects.js';
import { intervalOf } from '../../src/pipeline/figures/like-for-like.js';
import { parseCombination } from '../../src/pipeline/figures/slice.js';
import { generator, sessionMean } from '../../tools/simulate/traffic.js';

/** The second side scores 0.03 lower. The first 20 of 400 cells are one subject, which is hard, and grows from 5% to 30%. */
function difference(seed, sessions, cellOn = (cell) => cell) {
  const [random, history] = [generator(seed), new History()];
  const sides = [0.05, 0.3].map((share, side) =>
    Array.from({ length: sessions }).flatMap(() => {
      const isHard = random.uniform() < share;
      const cell = Math.floor(isHard ? 20 * random.uniform() : 20 + 380 * random.uniform());
      const tags = { language: random.pick({ en: 0.7, de: 0.3 }), subject: String(Math.floor(cell / 20)) };
      const score = sessionMean(random, 0.75 - 0.25 * isHard - 0.03 * side);
      return [
        history.indexOf(JSON.stringify(['', '', tags]), parseCombination),
        history.indexOfCell(cellOn(cell + 1, side)),
        1,
        score,
        score ** 2,
      ];
    }),
  );
  const [before, after] = sides.map((entries) => history.sampleOf([entries]));
  return differenceInCells(history, before, after, history.stratifier.by(['language']));
}

it.each([
  ['fewer sessions than cells', 150],
  ['a few sessions for each cell', 700],
  ['many sessions for each cell', 2000],
  ['cells from two discoveries', 700, (cell, side) => cell + 512 * side],
])('the interval holds the true change in about 19 of 20 runs, with %s', (_, sessions, cellOn) => {
  const intervals = Array.from({ length: 200 }, (_, seed) => intervalOf(difference(seed, sessions, cellOn)));
  const held = intervals.filter(([low, high]) => low <= -0.03 && -0.03 <= high).length / intervals.length;
  expect(held).toBeGreaterThanOrEqual(0.91);
  expect(held).toBeLessThan(0.995);
});

it('a side whose sessions have no cells is compared plainly, so that its drop cannot pass for their effect', () => {
  const { likeForLike, before, after } = difference(1, 2000, (cell, side) => (side === 0 ? cell : 0));
  expect(likeForLike).toBeCloseTo(after.mean - before.mean, 2);
});

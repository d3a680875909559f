import { mean } from 'simple-statistics';
import { expect, it } from 'vitest';
import { SeededRandom } from '../../src/platform/statistics/seeded-random.js';
import { addDraws, figures, queues, rate, weekOf } from '../../tools/simulate/ratings.js';
import { migratedStore } from '../support/store.js';

const random = new SeededRandom('coverage');
const REPLIES = Array.from({ length: 240 }, () => {
  const rating = Math.min(4, random.between(0, 6)) / 4;
  return { rating, score: 0.3 * rating + 0.4 * random.fraction() };
});
const APPS = Array.from({ length: 40 }, (_, n) => `draw ${n}`);

// With 40 draws this can catch only a gross error. `npm run simulate:corrected` measures the coverage.
it('holds the true mean whatever the judge, also when quality falls after the first ratings', async () => {
  const { store } = await migratedStore();
  const week = weekOf(REPLIES, { falling: true });
  await addDraws(store, week, APPS);
  await rate(store, week, (await queues(store, APPS, 30, 3)).flat());
  expect((await figures(store, week)).filter(({ corrected }) => corrected !== null)).toEqual([]);

  await rate(store, week, (await queues(store, APPS, 30)).flat());
  const all = await figures(store, week);
  for (const judge of ['own', 'generous', 'noise']) {
    const draws = all.filter((row) => row.judge === judge);
    expect(Math.abs(draws[0].judge_mean - draws[0].truth)).toBeGreaterThan(0.15);
    expect(draws.filter(({ holds }) => holds).length).toBeGreaterThanOrEqual(35);
    expect(Math.abs(mean(draws.map(({ corrected, truth }) => corrected - truth)))).toBeLessThan(0.015);
    expect(mean(draws.map(({ low, high }) => high - low))).toBeLessThan(0.2);
  }
});

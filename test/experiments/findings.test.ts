import { expect, it } from 'vitest';
import { findingsOf } from '../../src/pipeline/experiments/findings.js';
import { sharesIn } from '../../tools/simulate/experiment-cases.js';

const trialOf = (helpfulness) =>
  helpfulness === null ? { error: 'It crashed.' } : { scores: { helpfulness } };
const outcomesOf = (pairs, sessionOf = () => null) =>
  pairs.map(([before, after], at) => ({
    set: 'all',
    interaction: { app: 'app', event_id: `e${at}`, session_id: sessionOf(at) },
    baseline: [before].flat().map(trialOf),
    candidate: [after].flat().map(trialOf),
  }));
const times = (count, pair) => new Array(count).fill(pair);

it('gives the interval of the paired differences, over the means of the repeats', () => {
  // The differences are 0.1, 0.2, 0.3 and 0.6, and t(0.98, 3) is 3.4819.
  const margin = (3.4819 * Math.sqrt(0.14 / 3)) / 2;
  const pairs = [
    [0.1, 0.2],
    [0.5, [0.6, 0.8, null]],
    [0.7, 1],
    [0.3, 0.9],
    [0.9, null],
  ];
  expect(findingsOf(outcomesOf(pairs)).rows).toEqual([
    {
      set: 'all',
      metric: 'helpfulness',
      cases: 4,
      baseline: 0.4,
      candidate: 0.7,
      change: 0.3,
      low: expect.closeTo(0.3 - margin, 4),
      high: expect.closeTo(0.3 + margin, 4),
      finding: 'no clear change',
    },
  ]);
});

it('takes the turns of one session for one unit', () => {
  const pairs = times(20, [0.8, 0.5]);
  expect(findingsOf(outcomesOf(pairs)).rows).toMatchObject([{ finding: 'worse' }]);
  expect(findingsOf(outcomesOf(pairs, () => 'one')).rows).toMatchObject([
    { cases: 20, low: null, finding: 'no clear change' },
  ]);
});

it('says how many cases would show a small change', () => {
  const noisy = (count) => outcomesOf(Array.from({ length: count }, (_, at) => [0.5, at % 2 ? 0.7 : 0.3]));
  const [{ needed }] = findingsOf(noisy(20)).needed;
  // (2.07 + 0.84)² · 0.205² / 0.05² is 143.
  expect(needed).toBeGreaterThanOrEqual(143);
  expect(needed).toBeLessThan(152);
  expect(findingsOf(noisy(needed)).needed).toEqual([]);
});

it.each([
  ['a few more runs fail', [...times(40, [1, 1]), ...times(3, [1, null]), [null, 1]], []],
  [
    'many more do',
    [...times(40, [1, 1]), ...times(10, [1, null]), [null, 1]],
    [expect.stringContaining('clearly more often')],
  ],
  [
    'most fail on both sides',
    [...times(2, [1, 1]), ...times(9, [null, null])],
    [expect.stringContaining('in most cases')],
  ],
  ['the baseline never answers', times(9, [null, 1]), [expect.stringContaining('both sides')]],
])('decides on the gate when %s', (_, pairs, objections) => {
  expect(findingsOf(outcomesOf(pairs)).objections).toEqual(objections);
});

// With 200 runs this can catch only a gross error. `npm run simulate:experiments` measures the rates.
it('seldom tells equal commands apart, finds a gain, and stops a fix that breaks ordinary replies', () => {
  expect(Math.max(...Object.values(sharesIn(200, { metrics: 8 })))).toBeLessThan(0.07);
  expect(sharesIn(100, { gains: { failure: 0.15 } })['the failures are better']).toBeGreaterThan(0.8);
  expect(sharesIn(100, { gains: { failure: 0.3, ordinary: -0.2 } })['the gate fails']).toBeGreaterThan(0.95);
});

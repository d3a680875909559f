// A quick version of `npm run simulate`. With so few runs, the bounds are looser than the documented figures.
import { describe, expect, it } from 'vitest';
import * as cases from '../../tools/simulate/cases.js';
import { generator, simulatedHistory, WEEK } from '../../tools/simulate/traffic.js';

const LOW_VOLUME = 1400;
const repeat = (runs, run) => Array.from({ length: runs }, (_, seed) => run(seed));
const shareOf = (runs, happened) => runs.filter(happened).length / runs.length;

describe('on simulated traffic', () => {
  it('a shift of mix rarely raises an alert', () => {
    const runs = repeat(15, (seed) => cases.mixChanges(seed, LOW_VOLUME));
    expect(shareOf(runs, (alerts) => alerts.length > 0)).toBeLessThanOrEqual(0.15);
  });

  it('a drop in one version and language raises one alert that names them, and recovers once it is fixed', () => {
    const runs = repeat(10, (seed) => cases.sliceDrops(seed, LOW_VOLUME, { lasts: 120 }));
    const isRight = ([alert, second]) =>
      alert?.slice === cases.BAD_SLICE &&
      alert.delay <= 96 &&
      alert.ending === 'recovered' &&
      alert.endedAfter > 120 &&
      !second;
    expect(shareOf(runs, isRight)).toBeGreaterThanOrEqual(0.8);
  });

  it.each([
    [
      'stays open, with no second alert, if an equally bad one replaces it',
      (seed) => cases.releaseIsReplaced(seed, LOW_VOLUME, 'v4'),
      undefined,
    ],
    ['recovers after a rollback', (seed) => cases.releaseIsReplaced(seed, LOW_VOLUME, 'v2'), 'recovered'],
    [
      'ends without a recovery when the rubric is edited',
      (seed) => cases.rubricIsEdited(seed, LOW_VOLUME),
      'judge_changed',
    ],
  ])("a bad release's incident %s", (_, run, ending) => {
    const runs = repeat(10, run);
    expect(runs.map(([alert]) => alert.ending)).toEqual(Array(10).fill(ending));
    expect(shareOf(runs, ([alert]) => alert.endedAfter <= cases.THEN)).toBe(0);
    expect(shareOf(runs, (alerts) => alerts.length > 1)).toBeLessThanOrEqual(0.1);
  });

  it('a judge that starts to fail raises an alert within a day, though the scores stay flat', () => {
    const runs = repeat(10, (seed) => cases.judgeFails(seed, LOW_VOLUME, 0.29));
    expect(shareOf(runs, ([alert]) => alert?.metric === 'failure_share' && alert.delay <= 24)).toBe(1);
  });

  it('a lower SAMPLE_RATE rarely raises an alert, though long sessions score lower', () => {
    const runs = repeat(10, (seed) => cases.sampleRateFalls(seed, LOW_VOLUME));
    expect(shareOf(runs, (alerts) => alerts.length > 0)).toBeLessThanOrEqual(0.1);
  });

  it('a small drop everywhere is named as the whole app', () => {
    const runs = repeat(25, (seed) => cases.everythingDrops(seed, LOW_VOLUME));
    expect(shareOf(runs, ([alert]) => alert?.slice === '{}')).toBeGreaterThanOrEqual(0.8);
  });

  it('a small drop is found in an app with no tags and little traffic', () => {
    const runs = repeat(20, (seed) => cases.plainAppDrops(seed, 300));
    expect(shareOf(runs, (alerts) => alerts.length > 0)).toBeGreaterThanOrEqual(0.85);
  });

  it('many tags with many values give no slice that is too small to test', () => {
    const tags = (random) =>
      Object.fromEntries(
        Array.from({ length: 16 }, (_, tag) => [`t${tag}`, `v${Math.floor(90 * random.uniform())}`]),
      );
    const history = simulatedHistory(generator(0), {
      perWeek: 3000,
      hours: WEEK,
      draw: (random) => ({ level: 0.7, tags: tags(random) }),
    });
    const slices = history.slicesIn(history.judged(0, Infinity), 20);
    expect(slices.length).toBeGreaterThan(1400);
    expect(slices.filter(({ slice }) => slice.size === 2)).toEqual([]);
  });

  it("compare's interval holds the true change in 93 to 97% of runs", () => {
    const held = shareOf(
      repeat(1000, (seed) => cases.intervalHolds(seed, 200)),
      Boolean,
    );
    expect(held).toBeGreaterThanOrEqual(0.93);
    expect(held).toBeLessThanOrEqual(0.97);
  });
});

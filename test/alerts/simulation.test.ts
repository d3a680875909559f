// A quick version of `npm run simulate`. With so few runs, the bounds are looser than the documented figures.
import { describe, expect, it } from 'vitest';
import * as cases from '../../tools/simulate/cases.js';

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
      alert?.slice === cases.BAD_SLICE && alert.delay <= 96 && alert.recoveredAfter > 120 && !second;
    expect(shareOf(runs, isRight)).toBeGreaterThanOrEqual(0.8);
  });

  it('a small drop everywhere is named as the whole app', () => {
    const runs = repeat(25, (seed) => cases.everythingDrops(seed, LOW_VOLUME));
    expect(shareOf(runs, ([alert]) => alert?.slice === '{}')).toBeGreaterThanOrEqual(0.8);
  });

  it('a small drop is found in an app with no tags and little traffic', () => {
    const runs = repeat(20, (seed) => cases.plainAppDrops(seed, 300));
    expect(shareOf(runs, (alerts) => alerts.length > 0)).toBeGreaterThanOrEqual(0.85);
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

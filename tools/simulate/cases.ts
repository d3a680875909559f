// Each case is one seeded run. It returns what happened, and main.ts counts over many runs.
import { detect } from '../../src/pipeline/alerts/detect.js';
import { History } from '../../src/pipeline/alerts/history.js';
import { intervalOf, likeForLike } from '../../src/pipeline/figures/like-for-like.js';
import { parseCombination, recordOf } from '../../src/pipeline/figures/slice.js';
import { CAMPAIGN, generator, sessionMean, simulatedHistory, START, visitor, WEEK } from './traffic.js';

const BASELINE = 4 * WEEK;
export const FIVE_METRICS = ['helpfulness', 'clarity', 'criterion:a', 'criterion:b', 'criterion:c'];

/** Four weeks of baseline, and a change at a random hour of the fifth. `draw` is told whether it has happened. */
function run(seed, { perWeek, metrics, hoursAfter, draw }) {
  const random = generator(seed);
  const onset = BASELINE + Math.floor(random.uniform() * WEEK);
  const hours = hoursAfter ? onset + hoursAfter : 2 * BASELINE;
  const history = simulatedHistory(random, {
    perWeek,
    hours,
    metrics,
    draw: (_, hour) => draw(random, hour - onset),
  });
  const incidents = [];
  detect(history, incidents, START + (hoursAfter ? onset + 1 : BASELINE), START + hours);
  return incidents.map(({ slice, noticedAt, since, recoveredAt }) => ({
    slice: JSON.stringify(recordOf(slice)),
    delay: noticedAt - START - onset,
    startError: Math.abs(since - START - onset),
    recoveredAfter: recoveredAt - START - onset,
  }));
}

export const nothingChanges = (seed, perWeek, metrics) =>
  run(seed, { perWeek, metrics, draw: (random) => visitor(random) });

/** A campaign raises the share of trial users, who score 0.15 lower, from 10% to 45%. */
export const mixChanges = (seed, perWeek, metrics) =>
  run(seed, {
    perWeek,
    metrics,
    draw: (random, age) => visitor(random, age >= 0 ? { plans: CAMPAIGN } : {}),
  });

export const BAD_SLICE = '{"version":"v3","language":"de"}';

/** A new version takes half of the traffic, and is 0.25 worse in German. After `lasts` hours it is fixed. */
export const sliceDrops = (seed, perWeek, { hoursAfter = 2 * WEEK, lasts = Infinity } = {}) =>
  run(seed, {
    perWeek,
    hoursAfter,
    draw(random, age) {
      const session = visitor(random, age >= 0 ? { versions: { v2: 0.5, v3: 0.5 } } : {});
      return {
        ...session,
        drop: age < lasts && session.version === 'v3' && session.tags.language === 'de' ? 0.25 : 0,
      };
    },
  });

export const everythingDrops = (seed, perWeek) =>
  run(seed, {
    perWeek,
    hoursAfter: 2 * WEEK,
    draw: (random, age) => ({ ...visitor(random), drop: age >= 0 ? 0.05 : 0 }),
  });

/** It runs for 1,000 sessions after the drop. */
export const plainAppDrops = (seed, perWeek) =>
  run(seed, {
    perWeek,
    hoursAfter: Math.ceil((1000 / perWeek) * WEEK),
    draw: (_, age) => ({ level: 0.73, drop: age >= 0 ? 0.05 : 0 }),
  });

/** Whether the interval holds a true change of −0.03, between two sides of `sessions` whose mix differs too. */
export function intervalHolds(seed, sessions) {
  const [random, history] = [generator(seed), new History()];
  const sides = [{}, { plans: CAMPAIGN }].map((mix, side) =>
    Array.from({ length: sessions }, () => {
      const { model, version, tags, level } = visitor(random, mix);
      return [
        history.indexOf(JSON.stringify([model, version, tags]), parseCombination),
        1,
        sessionMean(random, level - 0.03 * side),
      ];
    }),
  );
  const [before, after] = sides.map((cells, hour) => {
    history.setHour(
      'week',
      'helpfulness',
      hour,
      cells.flatMap((cell) => [...cell, cell[2] ** 2]),
    );
    return {
      sums: history.sums('helpfulness', hour, hour + 1),
      combinations: history.slices[0].combinations,
    };
  });
  const { stratifier, tags } = history;
  const [low, high] = intervalOf(
    likeForLike(before, after, stratifier.by(stratifier.choose([...tags], before, after))),
  );
  return low <= -0.03 && -0.03 <= high;
}

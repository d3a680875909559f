// Each case is one seeded run. It returns what happened, and main.ts counts over many runs.
import { detect } from '../../src/pipeline/alerts/detect.js';
import { History } from '../../src/pipeline/alerts/history.js';
import { intervalOf, likeForLike } from '../../src/pipeline/figures/like-for-like.js';
import { RESOLUTION, STRUGGLE } from '../../src/pipeline/figures/metric.js';
import { parseCombination, recordOf } from '../../src/pipeline/figures/slice.js';
import { skipReason } from '../../src/pipeline/selection.js';
import { CAMPAIGN, generator, sessionMean, simulatedHistory, START, visitor, WEEK } from './traffic.js';

const BASELINE = 4 * WEEK;
export const FIVE_METRICS = ['helpfulness', 'clarity', 'criterion:a', 'criterion:b', 'criterion:c'];
export const BUILT_IN_METRICS = ['helpfulness', 'clarity', STRUGGLE];
export const SEVEN_METRICS = [...FIVE_METRICS, RESOLUTION, STRUGGLE];
const WITH_FAILURES = ['helpfulness', 'failure_share'];

/** Four weeks of baseline, and a change at a random hour of the fifth. `draw` is told how many hours ago that was. */
function run(seed, { perWeek, metrics, hoursAfter, draw, drawForOtherJudge }) {
  const random = generator(seed);
  const onset = BASELINE + Math.floor(random.uniform() * WEEK);
  const hours = hoursAfter ? onset + hoursAfter : 2 * BASELINE;
  const [history, ...otherJudges] = [draw, drawForOtherJudge ?? []]
    .flat()
    .map((one) =>
      simulatedHistory(random, { perWeek, hours, metrics, draw: (_, hour) => one(random, hour - onset) }),
    );
  const incidents = [];
  detect(history, incidents, START + (hoursAfter ? onset + 1 : BASELINE), START + hours, otherJudges);
  return incidents.map(({ metric, slice, noticedAt, since, end }) => ({
    metric,
    slice: JSON.stringify(recordOf(slice)),
    delay: noticedAt - START - onset,
    startError: Math.abs(since - START - onset),
    ending: end?.reason,
    endedAfter: end?.at - START - onset,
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

/** The hour at which the next cases change again, five days after their bad release. */
export const THEN = 120;

/** v3 takes half of the traffic, and is 0.25 worse. Then `successor` takes its place. v4 is just as bad, and v2 is good. */
function badRelease(random, age, successor = 'v3') {
  if (age < 0) return visitor(random);
  const session = visitor(random, { versions: { v2: 0.5, v3: 0.5 } });
  const version = session.version === 'v3' && age >= THEN ? successor : session.version;
  return { ...session, version, drop: version === 'v2' ? 0 : 0.25 };
}

export const releaseIsReplaced = (seed, perWeek, successor) =>
  run(seed, { perWeek, hoursAfter: 3 * WEEK, draw: (random, age) => badRelease(random, age, successor) });

/** The bad release stays, and another judge takes over. */
export const rubricIsEdited = (seed, perWeek) =>
  run(seed, {
    perWeek,
    hoursAfter: 3 * WEEK,
    draw: (random, age) => age < THEN && badRelease(random, age),
    drawForOtherJudge: (random, age) => age >= THEN && badRelease(random, age),
  });

/** The judge fails on 1% of sessions, and after the change on `share` of them. The scores stay as they were. */
export const judgeFails = (seed, perWeek, share) =>
  run(seed, {
    perWeek,
    metrics: WITH_FAILURES,
    hoursAfter: share && 2 * WEEK,
    draw: (random, age) => ({ ...visitor(random), failures: share && age >= 0 ? share : 0.01 }),
  });

/** The share of users who give up rises from 3% to 15%. It runs for two weeks after that. */
export const usersGiveUp = (seed, perWeek, metrics) =>
  run(seed, {
    perWeek,
    metrics,
    hoursAfter: 2 * WEEK,
    draw: (random, age) => ({ ...visitor(random), givesUp: age >= 0 ? 0.15 : 0.03 }),
  });

/** SAMPLE_RATE goes from 1 to 0.1. A fifth of the sessions have twenty turns, and score much lower. */
export function sampleRateFalls(seed, perWeek) {
  let sessions = 0;
  return run(seed, {
    perWeek,
    draw(random, age) {
      const [session_id, turns] = [`${seed} ${sessions++}`, random.uniform() < 0.2 ? 20 : 1];
      const isJudged = (turn) =>
        !skipReason(
          { reflect: true, output_text: '', session_id, event_id: `${session_id} ${turn}` },
          { sampleRate: age >= 0 ? 0.1 : 1, apps: {}, models: {} },
        );
      return [...Array(turns).keys()].some(isJudged) && { ...visitor(random), drop: turns > 1 ? 0.3 : 0 };
    },
  });
}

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
        0,
        1,
        sessionMean(random, level - 0.03 * side),
      ];
    }),
  );
  const [before, after] = sides.map((entries, hour) => {
    history.setHour(
      'week',
      'helpfulness',
      hour,
      entries.flatMap((entry) => [...entry, entry[3] ** 2]),
    );
    return {
      sums: history.sums('helpfulness', hour, hour + 1),
      combinations: history.whole.combinations,
    };
  });
  const { stratifier, tags } = history;
  const [low, high] = intervalOf(
    likeForLike(before, after, stratifier.by(stratifier.choose(tags, before, after))),
  );
  return low <= -0.03 && -0.03 <= high;
}

// Seeded traffic for one app: skewed scores, one to five turns in a session, and a weekly drift.
import { History } from '../../src/pipeline/alerts/history.js';
import { RESOLUTION, STRUGGLE } from '../../src/pipeline/figures/metric.js';
import { parseCombination } from '../../src/pipeline/figures/slice.js';

export const WEEK = 168;
/** A Monday, in hours since 1970. */
export const START = Date.parse('2026-01-05') / 3_600_000;
const DRIFT = 0.01;

/** Mulberry32. It is quick enough for hundreds of millions of draws. */
export function generator(seed) {
  let state = Math.imul(seed + 1, 0x9e3779b1);
  const uniform = () => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), 1 | state);
    mixed = (mixed + Math.imul(mixed ^ (mixed >>> 7), 61 | mixed)) ^ mixed;
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
  const normal = () => Math.sqrt(-2 * Math.log(1 - uniform())) * Math.cos(2 * Math.PI * uniform());
  const pick = (shares) => {
    let left = uniform();
    for (const value in shares) if ((left -= shares[value]) < 0) return value;
    return Object.keys(shares).at(-1);
  };
  return { uniform, normal, pick };
}

const FAILED_SESSIONS = 0.05;
const FAILED_TURNS = 0.04;
const MEAN_OF_UNIT = FAILED_SESSIONS * 0.15 + (1 - FAILED_SESSIONS) * (1 - FAILED_TURNS) * 0.9;

/** A session's mean score, with the expected value `level`. At 0.73 its standard deviation is about 0.18. */
export function sessionMean({ uniform }, level) {
  const turns = 1 + Math.floor(5 * uniform());
  const failed = uniform() < FAILED_SESSIONS;
  let total = 0;
  for (let turn = 0; turn < turns; turn++)
    total += failed ? 0.3 * uniform() : uniform() < FAILED_TURNS ? 0 : 1 - 0.3 * uniform() ** 2;
  return ((total / turns) * level) / MEAN_OF_UNIT;
}

/** One of five levels, with the expected value `score`. */
const ratingNear = ({ uniform }, score) => Math.min(1, Math.floor(4 * score + uniform()) / 4);

const LANGUAGES = { en: 0.5, es: 0.15, de: 0.1, fr: 0.1, pt: 0.1, ja: 0.05 };
const PLANS = { free: 0.55, pro: 0.35, trial: 0.1 };
export const CAMPAIGN = { free: 0.35, pro: 0.2, trial: 0.45 };
const LEVEL_OF = { ja: -0.05, pro: 0.03, trial: -0.15 };

/** One session's dimensions and expected score. */
export function visitor({ pick }, { plans = PLANS, versions = { v1: 0.5, v2: 0.5 } } = {}) {
  const [language, plan] = [pick(LANGUAGES), pick(plans)];
  const level = 0.74 + (LEVEL_OF[language] ?? 0) + (LEVEL_OF[plan] ?? 0);
  return {
    model: pick({ large: 0.6, small: 0.4 }),
    version: pick(versions),
    tags: { language, plan },
    level,
  };
}

/**
 * `draw(random, hour)` gives a session, or nothing. Its `drop` lowers helpfulness, and `failures` is the chance that the
 * judge fails on it. `givesUp` is the chance that its user repeats a request and leaves, which no reply's score shows.
 * Days are three times as busy as nights.
 */
export function simulatedHistory(random, { perWeek, hours, metrics = ['helpfulness'], draw }) {
  const history = new History();
  const indexes = new Map();
  let [owed, drifts] = [0, []];
  for (let hour = 0; hour < hours; hour++) {
    if (hour % WEEK === 0) drifts = metrics.map(() => DRIFT * random.normal());
    const entries = metrics.map(() => new Map());
    for (owed += (perWeek / WEEK) * (1 + 0.5 * Math.sin((hour * Math.PI) / 12)); owed >= 1; owed--) {
      const session = draw(random, hour);
      if (!session) continue;
      const { model = '', version = '', tags = {}, level, drop = 0, failures = 0, givesUp = 0.03 } = session;
      const gaveUp = metrics.includes(STRUGGLE) && random.uniform() < givesUp;
      const hasFailed = failures > 0 && random.uniform() < failures;
      const key = `${model} ${version} ${Object.values(tags).join()}`;
      if (!indexes.has(key))
        indexes.set(key, history.indexOf(JSON.stringify([model, version, tags]), parseCombination));
      const index = indexes.get(key);
      for (const [at, ofMetric] of entries.entries()) {
        const isShare = metrics[at] === 'failure_share';
        if (hasFailed && !isShare) continue;
        const ordinary = () => sessionMean(random, level + drifts[at] - (at === 0 ? drop : 0));
        let score;
        if (isShare) score = +hasFailed;
        else if (metrics[at] === STRUGGLE) score = +gaveUp;
        else if (metrics[at] === RESOLUTION) score = gaveUp ? 0 : ratingNear(random, ordinary());
        else score = ordinary();
        const entry = ofMetric.get(index) ?? ofMetric.set(index, [index, 0, 0, 0, 0]).get(index);
        entry[2] += 1;
        entry[3] += score;
        entry[4] += score * score;
      }
    }
    for (const [at, ofMetric] of entries.entries())
      if (ofMetric.size > 0)
        history.setHour(
          String(Math.floor(hour / WEEK)),
          metrics[at],
          START + hour,
          [].concat(...ofMetric.values()),
        );
  }
  return history;
}

// One seeded experiment on cases that were chosen for their low scores, through the real findings and gate.
import { findingsOf } from '../../src/pipeline/experiments/findings.js';
import { generator } from './traffic.js';

const STORED = 1000;
/** A reply's score has a standard deviation of 0.2 around its request's level. */
const NOISE = 0.2;

/**
 * `gains` is what the candidate adds to helpfulness in each set. With `ratings`, the judge gives only five levels.
 * `crashes` is the chance that a run of either command fails.
 */
export function experiment(
  seed,
  { cases = 50, gains = {}, metrics = 3, ratings = false, crashes = 0.02 } = {},
) {
  const { uniform, normal } = generator(seed);
  const names = ['helpfulness', ...Array.from({ length: metrics - 1 }, (_, at) => `metric ${at}`)];
  const scoreAt = (level) => {
    const score = Math.min(1, Math.max(0, level + NOISE * normal()));
    return ratings ? Math.round(4 * score) / 4 : score;
  };
  const stored = Array.from({ length: STORED }, () => 0.55 + 0.1 * normal()).map((level) => ({
    level,
    recorded: scoreAt(level),
  }));
  const failures = stored.toSorted((a, b) => a.recorded - b.recorded).slice(0, cases);
  const ordinary = stored.filter((one) => !failures.includes(one)).slice(0, cases);

  const trialAt = (level, gain) =>
    uniform() < crashes
      ? { error: 'It crashed.' }
      : {
          scores: Object.fromEntries(names.map((name, at) => [name, scoreAt(level + (at === 0 ? gain : 0))])),
        };
  const { rows, objections } = findingsOf(
    Object.entries({ failure: failures, ordinary }).flatMap(([set, own]) =>
      own.map(({ level }, at) => ({
        set,
        interaction: { app: 'app', session_id: null, event_id: `${set} ${at}` },
        baseline: [trialAt(level, 0)],
        candidate: [trialAt(level, gains[set] ?? 0)],
      })),
    ),
  );
  return {
    'the gate fails': objections.length > 0,
    'a row is better': rows.some(({ finding }) => finding === 'better'),
    'the failures are better': rows.some(
      ({ set, metric, finding }) => set === 'failure' && metric === 'helpfulness' && finding === 'better',
    ),
  };
}

export function sharesIn(runs, options) {
  const outcomes = Array.from({ length: runs }, (_, seed) => experiment(seed, options));
  return Object.fromEntries(
    Object.keys(outcomes[0]).map((key) => [key, outcomes.filter((one) => one[key]).length / runs]),
  );
}

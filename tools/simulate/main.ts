// Measures the detector and `compare` on seeded traffic. Usage: npm run simulate -- [--runs N] [CASE…]
import { parseArgs } from 'node:util';
import { median } from 'simple-statistics';
import { END_REASONS } from '../../src/contract/alert.js';
import * as cases from './cases.js';

const { values, positionals } = parseArgs({
  options: { runs: { type: 'string', default: '100' }, seed: { type: 'string', default: '0' } },
  allowPositionals: true,
});
const RUNS = Number(values.runs);
const V3 = '{"version":"v3"}';
const VOLUMES = [1400, 20_000];

/** A run at the high volume takes several times as long. */
const runsAt = (perWeek) => (perWeek > 10_000 ? Math.ceil(RUNS / 2) : RUNS);
const repeat = (run, runs = RUNS) => Array.from({ length: runs }, (_, at) => run(Number(values.seed) + at));
const share = (runs, happened) => `${((100 * runs.filter(happened).length) / runs.length).toFixed(1)}%`;

function falseAlerts(name, run, metricSets = [['helpfulness'], cases.BUILT_IN_METRICS, cases.SEVEN_METRICS]) {
  for (const perWeek of VOLUMES)
    for (const metrics of metricSets) {
      const runs = repeat((seed) => run(seed, perWeek, metrics), runsAt(perWeek));
      console.log(
        `${name}, ${perWeek} a week, ${metrics.length} metrics: a false alert in ${share(runs, (found) => found.length > 0)}`,
      );
    }
}

function detection(name, run, rightSlice, volumes = VOLUMES, times = 1) {
  for (const perWeek of volumes) {
    const runs = repeat((seed) => run(seed, perWeek), times * runsAt(perWeek));
    const first = runs.flatMap((found) => found.slice(0, 1));
    console.log(
      `${name}, ${perWeek} a week: found in ${share(runs, (found) => found.length > 0)}, ` +
        `after a median of ${median(first.map(({ delay }) => delay))} hours, ` +
        `named rightly in ${share(runs, ([one]) => one?.slice === rightSlice)}, ` +
        `start off by a median of ${median(first.map(({ startError }) => startError))} hours, ` +
        `a second alert in ${share(runs, (found) => found.length > 1)}, ` +
        END_REASONS.map((reason) => `${reason} in ${share(runs, ([one]) => one?.ending === reason)}`).join(
          ', ',
        ),
    );
  }
}

const CASES = {
  steady: () => falseAlerts('Nothing changes', cases.nothingChanges),
  mix: () => falseAlerts('Only the mix changes', cases.mixChanges),
  slice: () => detection('A drop of 0.25 in one version and language', cases.sliceDrops, cases.BAD_SLICE),
  fixed: () =>
    detection(
      'The same, fixed after five days',
      (seed, perWeek) => cases.sliceDrops(seed, perWeek, { lasts: 120 }),
      cases.BAD_SLICE,
    ),
  replaced: () =>
    detection(
      'A bad v3, replaced by an equally bad v4',
      (...given) => cases.releaseIsReplaced(...given, 'v4'),
      V3,
    ),
  rollback: () =>
    detection('A bad v3, rolled back', (...given) => cases.releaseIsReplaced(...given, 'v2'), V3),
  rubric: () => detection('A bad v3, and then another judge', cases.rubricIsEdited, V3),
  failures() {
    falseAlerts('The judge fails on 1%', (seed, perWeek) => cases.judgeFails(seed, perWeek), [
      ['helpfulness', 'failure_share'],
    ]);
    detection('The judge fails on 29%', (...given) => cases.judgeFails(...given, 0.29), '{}');
  },
  sessions() {
    for (const metrics of [cases.BUILT_IN_METRICS, cases.SEVEN_METRICS]) {
      const runs = repeat((seed) => cases.usersGiveUp(seed, VOLUMES[0], metrics));
      console.log(
        `Give-ups rise from 3% to 15%, ${VOLUMES[0]} a week, ${metrics.length} metrics: ` +
          `found within four days in ${share(runs, ([one]) => one?.delay <= 96)}, ` +
          `as the only alert by then in ${share(runs, (found) => found.filter(({ delay }) => delay <= 96).length === 1)}, ` +
          `with no other alert in two weeks in ${share(runs, (found) => found.length === 1 && found[0].delay <= 96)}, ` +
          `after a median of ${median(runs.flatMap(([one]) => one?.delay ?? []))} hours`,
      );
    }
  },
  sampling: () => falseAlerts('SAMPLE_RATE falls to 0.1', cases.sampleRateFalls, [['helpfulness']]),
  app: () => detection('A drop of 0.05 everywhere', cases.everythingDrops, '{}'),
  plain: () => detection('A drop of 0.05 in an app without tags', cases.plainAppDrops, '{}', [300], 3),
  interval() {
    for (const sessions of [100, ...VOLUMES]) {
      const runs = repeat((seed) => cases.intervalHolds(seed, sessions), 10 * runsAt(sessions));
      console.log(`compare, ${sessions} sessions a side: the interval held in ${share(runs, Boolean)}`);
    }
  },
};
for (const name of positionals.length > 0 ? positionals : Object.keys(CASES)) CASES[name]();

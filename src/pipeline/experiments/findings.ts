// Compares the two sides of an experiment, case by case. A session is one unit, because its turns score alike.
import jStat from 'jstat';
import { mean, sum } from 'simple-statistics';
import { byGroup } from '../../platform/runtime/groups.js';
import { studentsT } from '../../platform/statistics/students-t.js';
import type { Outcome, Side, Trial } from './trials.js';

/**
 * The chances of failing the gate for two equal commands, which the tests of each kind share. They add up to 4%, which
 * leaves room for scores that are far from normal.
 */
const CHANCE = { helpfulness: 0.02, otherMetrics: 0.01, failures: 0.01 };
/** A few differences can be equal by chance, so their squared deviations count as at least this much together. */
const MIN_SQUARES = 0.02;
/** The change that an experiment should be able to see, and the z for seeing it in four runs of five. */
export const SMALL_CHANGE = 0.05;
const Z_OF_POWER = 0.84;

export interface Row {
  set: string;
  metric: string;
  cases: number;
  baseline: number;
  candidate: number;
  change: number;
  /** Null for a single session. */
  low: number | null;
  high: number | null;
  finding: 'better' | 'worse' | 'no clear change';
}

export interface Findings {
  rows: Row[];
  /** For each set that is too small, how many cases would show a small change in helpfulness. */
  needed: { set: string; cases: number; needed: number }[];
  /** Why the gate fails. It is empty if it passes. */
  objections: string[];
}

const round = (value: number): number => +value.toFixed(6) + 0;
const sessionOf = ({ interaction: { app, session_id, event_id } }: Outcome): string =>
  JSON.stringify([app, session_id ?? [event_id]]);

/** The mean over a side's repeats that have this score. */
export function scoreOf(trials: readonly Trial[], metric: string): number | undefined {
  const scores = trials.flatMap(({ scores }) =>
    scores && Object.hasOwn(scores, metric) ? (scores[metric] ?? []) : [],
  );
  return scores.length > 0 ? mean(scores) : undefined;
}

export function findingsOf(outcomes: readonly Outcome[]): Findings {
  const tests = byGroup(outcomes, ({ set }) => set).flatMap((ofSet) =>
    [...new Set(ofSet.flatMap(({ baseline }) => baseline.flatMap(({ scores = {} }) => Object.keys(scores))))]
      .map((metric) => ({
        metric,
        paired: ofSet.filter(({ baseline, candidate }) =>
          [baseline, candidate].every((trials) => scoreOf(trials, metric) !== undefined),
        ),
      }))
      .filter(({ paired }) => paired.length > 0),
  );
  const main = tests.filter(({ metric }) => metric === 'helpfulness').length;
  const needed: Findings['needed'] = [];
  const rows = tests.map(({ metric, paired }): Row => {
    const sessions = byGroup(paired, sessionOf);
    const meansOf = (side: Side): number[] =>
      sessions.map((own) => mean(own.map((one) => scoreOf(one[side], metric) ?? 0)));
    const [before, after, n] = [meansOf('baseline'), meansOf('candidate'), sessions.length];
    const change = mean(after) - mean(before);
    const squares = sum(after.map((score, at) => (score - (before[at] ?? 0) - change) ** 2));
    const deviation = Math.sqrt(Math.max(squares, MIN_SQUARES) / Math.max(1, n - 1));
    const chance =
      metric === 'helpfulness' ? CHANCE.helpfulness / main : CHANCE.otherMetrics / (tests.length - main);
    const margin = n > 1 ? (studentsT(n - 1, chance) * deviation) / Math.sqrt(n) : Infinity;

    const [set = '', cases] = [paired[0]?.set, paired.length];
    let enough = 2;
    while (
      metric === 'helpfulness' &&
      ((studentsT(enough - 1, chance) + Z_OF_POWER) * deviation) / Math.sqrt(enough) > SMALL_CHANGE
    )
      enough = Math.ceil(1.05 * enough);
    if (metric === 'helpfulness' && enough > n)
      needed.push({ set, cases, needed: Math.ceil((enough * cases) / n) });
    return {
      ...{
        set,
        metric,
        cases,
        baseline: round(mean(before)),
        candidate: round(mean(after)),
        change: round(change),
      },
      ...(n > 1
        ? { low: round(Math.max(-1, change - margin)), high: round(Math.min(1, change + margin)) }
        : { low: null, high: null }),
      finding: Math.abs(change) <= margin ? 'no clear change' : change > 0 ? 'better' : 'worse',
    };
  });

  const unscored = outcomes.filter(({ candidate }) => scoreOf(candidate, 'helpfulness') === undefined).length;
  const objections = [
    ...rows.flatMap(({ set, metric, finding }) =>
      finding === 'worse' ? `The candidate's ${metric} is worse in the set ${set}.` : [],
    ),
    failsMoreOften(outcomes) && 'The candidate gets no score clearly more often than the baseline.',
    rows.length === 0
      ? 'No case has a score on both sides.'
      : 2 * unscored > outcomes.length && 'The candidate has no score in most cases.',
  ];
  return { rows, needed, objections: objections.filter((one) => one !== false) };
}

/** The sign test, on the sessions in which one side failed more often. A reply that the judge fails on could be a bad one, so it counts too. */
function failsMoreOften(outcomes: readonly Outcome[]): boolean {
  const failuresOf = (own: readonly Outcome[], side: Side): number =>
    own.flatMap((one) => one[side]).filter(({ scores }) => !scores).length;
  const signs = byGroup(outcomes, sessionOf).map((own) =>
    Math.sign(failuresOf(own, 'candidate') - failuresOf(own, 'baseline')),
  );
  const [more, fewer] = [1, -1].map((sign) => signs.filter((one) => one === sign).length) as [number, number];
  // The chance of at most `fewer` heads in `more + fewer` tosses.
  return more > 0 && jStat.beta.cdf(0.5, more, fewer + 1) < CHANCE.failures;
}

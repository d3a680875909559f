// Finds incidents in one app's history. It goes by event time alone, so a replay finds what live traffic would.
import { countSessions } from '../figures/like-for-like.js';
import { FAILURE_SHARE } from '../figures/metric.js';
import { belongsTo, SUBJECT, type Slice } from '../figures/slice.js';
import { endOf, successorOf } from './ending.js';
import { DAY, MIN_SESSIONS, type History } from './history.js';
import { isOpenAt, type Incident } from './incident.js';
import { SHORTEST_WINDOW, Window, type SliceTest } from './window.js';

/** Each window's length, and how often it is checked, in hours. */
const WINDOWS = [
  [SHORTEST_WINDOW, 1],
  [12, 2],
  [DAY, 3],
  [2 * DAY, 4],
  [3 * DAY, 6],
  [5 * DAY, 12],
  [7 * DAY, DAY],
  [14 * DAY, DAY],
  [21 * DAY, DAY],
  [28 * DAY, DAY],
] as const;

/**
 * The thresholds for a single test. Windows of a week or more are checked less often, so the whole app's can be
 * lower there. `npm run simulate` shows their effect.
 */
const Z_ALONE = { app: 3.9, appOverWeeks: 3.4, slice: 3.55, subject: 3.8, subjectAndMore: 4.2 };
const FAMILIES = [Z_ALONE.slice, Z_ALONE.subject, Z_ALONE.subjectAndMore];
/** By how much a slice's evidence must exceed its parent's. It then also differs from the rest of that parent. */
const COST_OF_A_CONDITION = 5.5;
/** Until one slice leads the others by this much, the alert waits for more sessions, unless the drop is beyond doubt. */
const CLEAR_LEAD = 3;
const Z_BEYOND_DOUBT = 7;
/** A slice needs fewer sessions to be named than to raise the alert. If a still smaller one leads, the alert waits. */
const MIN_SESSIONS_TO_NAME = 8;
const MIN_SESSIONS_TO_LEAD = 3;
/** If helpfulness fell this clearly too, the incident is named after it. */
const Z_OF_HELPFULNESS_TOO = 2.5;

/** Adding 2·ln(tests) to z² keeps the chance that any of the tests passes about that of a single one. */
function threshold(alone: number, tests: number): number {
  return Math.sqrt(alone ** 2 + 2 * Math.log(tests));
}

/**
 * Checks each hour from `from` to `until`, both included. It adds new incidents to `incidents`, and updates the
 * successors and the end of the others. `otherJudges` are the histories of the same app under other judges.
 */
export function detect(
  history: History,
  incidents: Incident[],
  from: number,
  until: number,
  otherJudges: readonly History[] = [],
): void {
  const { metrics } = history;
  for (let hour = from; hour <= until; hour++) {
    // Late events can show that an incident which seemed to have no traffic had recovered by then.
    for (const incident of incidents.filter(
      (one) => isOpenAt(one, hour) && one.end?.reason !== 'recovered',
    )) {
      const successor = successorOf(history, incident, incidents, hour);
      if (successor) incident.successors.push(successor);
      const reason = endOf(history, incident, incidents, hour, otherJudges);
      if (reason) incident.end = { at: hour, reason };
    }

    for (const [length, step] of WINDOWS) {
      for (const metric of hour % step === 0 ? metrics : []) {
        const tests = Window.of(history, metric, hour - length, hour, incidents)?.test(MIN_SESSIONS) ?? [];
        // Helpfulness gets two thirds of the allowed false alerts, and the other metrics share the rest.
        const sharing = metric === 'helpfulness' ? 1 : 2 * (metrics.length - 1);
        const app = threshold(step < DAY ? Z_ALONE.app : Z_ALONE.appOverWeeks, sharing);
        // Discovered subjects have an allowance of their own, so that they do not make a drop in a tag harder to find.
        const familyOf = ({ watched: { slice } }: SliceTest): number =>
          history.cells > 0 && slice.has(SUBJECT) ? slice.size : 0;
        const sizes = FAMILIES.map((_, family) => tests.filter((test) => familyOf(test) === family).length);
        const slice = FAMILIES.map((alone, family) => threshold(alone, sharing * (sizes[family] ?? 0)));
        const [clearest] = tests
          .filter((test) => test.z > (test.watched.slice.size === 0 ? app : (slice[familyOf(test)] ?? 0)))
          .sort((a, b) => b.evidence - a.evidence);
        const named = clearest && nameSlice(history, incidents, metric, hour, length, clearest);
        if (named) incidents.push(describe(history, incidents, metric, hour, named));
      }
    }
  }
}

interface Candidate {
  test: SliceTest;
  from: number;
}

/** The slice and window that best explain the drop which `found` is part of, or undefined if it is too early to say. */
function nameSlice(
  history: History,
  incidents: readonly Incident[],
  metric: string,
  hour: number,
  foundIn: number,
  found: SliceTest,
): Candidate | undefined {
  // In a much longer window, natural drift alone could outweigh the drop.
  const candidates = WINDOWS.filter(([length]) => length <= 2 * foundIn)
    .flatMap(([length]) => {
      const tests =
        Window.of(history, metric, hour - length, hour, incidents)?.test(MIN_SESSIONS_TO_LEAD) ?? [];
      return tests
        .filter(({ watched }) => overlap(watched.slice, found.watched.slice))
        .map((test) => ({ test, from: hour - length, merit: test.evidence - costOfConditions(test, tests) }));
    })
    .sort((a, b) => b.merit - a.merit);
  const [best] = candidates;
  if (!best || best.test.difference.after.matched < MIN_SESSIONS_TO_NAME) return undefined;
  // Two slices that hold the same sessions are no rivals.
  const rival = candidates.find(
    ({ test }) => test.watched !== best.test.watched && test.evidence !== best.test.evidence,
  );
  return best.merit - (rival?.merit ?? -Infinity) >= CLEAR_LEAD || found.z > Z_BEYOND_DOUBT
    ? best
    : undefined;
}

/** Finds when the drop began, and which metric to name it after. */
function describe(
  history: History,
  incidents: readonly Incident[],
  metric: string,
  hour: number,
  named: Candidate,
): Incident {
  const windowFrom = (from: number, name = metric): Window | undefined =>
    Window.of(history, name, from, hour, incidents);
  let best = named;

  // The drop began where the evidence for it is greatest. The search narrows down from days to hours.
  const { watched } = best.test;
  const baselineSize = best.test.baselineSlice.size;
  for (let reach = hour - best.from; reach >= 1; reach = Math.floor(reach / 4)) {
    const [centre, step] = [best.from, Math.ceil(reach / 8)];
    for (let from = centre - reach; from <= Math.min(hour - 1, centre + reach); from += step) {
      const test = windowFrom(from)?.testSlice(watched, MIN_SESSIONS_TO_NAME);
      if (test?.baselineSlice.size === baselineSize && test.evidence > best.test.evidence)
        best = { test, from };
    }
  }
  let since = best.from;
  const hasSessionsIn = (one: number): boolean =>
    countSessions(history.sums(metric, one, one + 1), watched.combinations) > 0;
  while (since < hour - 1 && !hasSessionsIn(since)) since += 1;

  const helpfulness = windowFrom(since, 'helpfulness')?.testSlice(watched, MIN_SESSIONS_TO_NAME);
  const isHelpfulness = metric !== FAILURE_SHARE && helpfulness && helpfulness.z > Z_OF_HELPFULNESS_TOO;
  const window = isHelpfulness ? windowFrom(since, 'helpfulness') : windowFrom(best.from);
  const { before, after, likeForLike } = window?.differenceOf(best.test) ?? best.test.difference;
  return {
    metric: isHelpfulness ? 'helpfulness' : metric,
    means: [before.mean, Math.min(after.mean, before.mean + likeForLike)],
    slice: watched.slice,
    successors: [],
    baselineSlice: best.test.baselineSlice,
    since,
    noticedAt: hour,
  };
}

/** Whether a session can belong to both. */
function overlap(a: Slice, b: Slice): boolean {
  return [...a].every(([name, value]) => (b.get(name) ?? value) === value);
}

/** A new model or version that has taken over all of a slice's traffic is worth naming, so it costs nothing. */
function costOfConditions(
  { watched, baselineSlice, difference }: SliceTest,
  all: readonly SliceTest[],
): number {
  const parent = all.find(
    ({ watched: { slice } }) => slice.size === baselineSlice.size && belongsTo(slice, baselineSlice),
  );
  const tookOver =
    baselineSlice.size < watched.slice.size &&
    difference.after.sessions === parent?.difference.after.sessions;
  return tookOver
    ? baselineSlice.size * COST_OF_A_CONDITION - 1e-6
    : watched.slice.size * COST_OF_A_CONDITION;
}

// Compares one window of an app's sessions with its baseline, slice by slice.
import type { IndexedSlice } from '../figures/combinations.js';
import {
  countSessions,
  likeForLike,
  SUMS_PER_COMBINATION,
  type Difference,
  type Sample,
  type Strata,
  type Sums,
} from '../figures/like-for-like.js';
import { riseIsWorse } from '../figures/metric.js';
import { belongsTo, type Slice } from '../figures/slice.js';
import { DAY, MIN_SESSIONS, type History } from './history.js';
import { bearingOn, combinationsOf, hoursSetAside, isOpenAt, type Incident } from './incident.js';

export const BASELINE_HOURS = 28 * DAY;
/** An app is watched once its baseline has this many sessions, and began this long before the window. */
export const MIN_BASELINE = { sessions: 100, hours: DAY };
export const SHORTEST_WINDOW = 6;
/** How much scores wander by themselves. Without it, high volume would make any wobble significant. */
const NATURAL_DRIFT = 0.0085;
/** However steady the scores have been, a few odd sessions are no regression. */
const MIN_VARIANCE = 0.05 ** 2;
/** A share's baseline may have no variance at all, so its evidence is weighed by the most that a share can have. */
const VARIANCE_OF_A_SHARE = 0.25;
/** A model or version is new if its share of sessions grew by this factor, from under this share. */
const NEW_VALUE = { growth: 5, fromShare: 0.05 };
/** When past hours are checked again, a known incident may show this long before its estimated start. */
const EARLIEST_SIGN = 7 * DAY;

export interface SliceTest {
  watched: IndexedSlice;
  baselineSlice: Slice;
  difference: Difference;
  /** How many standard errors the slice fell by, allowing for natural drift. */
  z: number;
  /** like_for_like² · Σw / s². It is the larger, the better a drop in this slice alone explains the scores. */
  evidence: number;
}

/** z = −like_for_like / √(s² / Σw + drift²), where s² is the largest of both sides' variances and the app's. */
export function standardErrorOf({ before, after, weight }: Difference, appVariance = 0): number {
  const variance = Math.max(before.variance, after.variance, appVariance, MIN_VARIANCE);
  return Math.sqrt(variance / weight + NATURAL_DRIFT ** 2);
}

export class Window {
  readonly #before: Sums;
  readonly #after: Sums;
  /** The window's sums, with only the combinations that it has. */
  readonly #sample: Sample;
  readonly #strata: Strata;
  /** For the new values that came after every open incident. They have no stratum of their own to be compared in. */
  readonly #tagStrata: Strata;
  readonly #laterValues: Slice[];
  readonly #app: Difference;
  /** The models and versions that have no past of their own. */
  readonly #newValues: Slice[];

  /** Returns undefined if the window or its baseline has too few sessions. */
  static of(
    history: History,
    metric: string,
    from: number,
    until: number,
    incidents: readonly Incident[],
  ): Window | undefined {
    if (history.firstHour > from - MIN_BASELINE.hours || !history.hasSessions(metric, from, until))
      return undefined;
    const window = new Window(history, metric, from, until, incidents);
    return window.#app.before.sessions >= MIN_BASELINE.sessions && window.#app.after.sessions > 0
      ? window
      : undefined;
  }

  private constructor(
    private readonly history: History,
    private readonly metric: string,
    readonly from: number,
    until: number,
    incidents: readonly Incident[],
  ) {
    const known = bearingOn(metric, incidents).filter(({ since }) => since - EARLIEST_SIGN < until);
    this.#before = sumsWithout(known, history, metric, from - BASELINE_HOURS, from, until);
    this.#after = sumsWithout(known, history, metric, from, until, until);
    const sampleOf = (sums: Sums): Sample => ({
      sums,
      combinations: history.whole.combinations.filter((one) => sums[one * SUMS_PER_COMBINATION]),
    });
    const [before, after] = [sampleOf(this.#before), sampleOf(this.#after)];
    this.#sample = after;
    const strata = history.stratifier.by(history.stratifier.choose([...history.tags], before, after));
    this.#tagStrata = strata;
    const open = known.filter((incident) => isOpenAt(incident, until));
    this.#strata = apart(strata, open, history);
    this.#app = likeForLike(before, after, this.#strata);
    const fresh = history.releases.filter((release) => this.#isNew(release));
    this.#newValues = fresh.map(({ slice }) => slice);
    const cameLater = ({ slice, combinations: own }: IndexedSlice): boolean =>
      open.every(
        ({ since, noticedAt, successors }) =>
          !successors.some((successor) => belongsTo(successor, slice)) &&
          countSessions(history.sums(metric, since, noticedAt), own) === 0,
      );
    this.#laterValues = fresh.filter(cameLater).map(({ slice }) => slice);
  }

  /** Tests each slice that has at least `minSessions` in the window, each with a match in the baseline. */
  test(minSessions: number): SliceTest[] {
    return this.history
      .slicesWith(this.#sample, minSessions)
      .map((watched) => this.testSlice(watched, minSessions))
      .filter((test) => test !== undefined);
  }

  testSlice(watched: IndexedSlice, minSessions: number): SliceTest | undefined {
    if (countSessions(this.#after, watched.combinations) < minSessions) return undefined;
    const { baselineSlice, baseline } = this.#baselineOf(watched);
    const difference = likeForLike(
      { sums: this.#before, combinations: baseline },
      { sums: this.#after, combinations: watched.combinations },
      this.#laterValues.some((value) => belongsTo(watched.slice, value)) ? this.#tagStrata : this.#strata,
    );
    if (difference.after.matched < minSessions || difference.before.matched < MIN_SESSIONS) return undefined;
    const { variance } = this.#app.before;
    const drop = -difference.likeForLike;
    const scale = riseIsWorse(this.metric) ? VARIANCE_OF_A_SHARE : Math.max(variance, MIN_VARIANCE);
    const evidence = (drop * Math.abs(drop) * difference.weight) / scale;
    return { watched, baselineSlice, difference, z: drop / standardErrorOf(difference, variance), evidence };
  }

  /** A new model or version is compared with the baseline without that condition. */
  #baselineOf(watched: IndexedSlice): { baselineSlice: Slice; baseline: readonly number[] } {
    const conditions = this.#newValues.filter((value) => belongsTo(watched.slice, value));
    if (conditions.length === 0) return { baselineSlice: watched.slice, baseline: watched.combinations };
    const baselineSlice = new Map(
      [...watched.slice].filter(([name]) => !conditions.some((value) => value.has(name))),
    );
    return { baselineSlice, baseline: this.history.find(baselineSlice) };
  }

  #isNew({ combinations }: IndexedSlice): boolean {
    const [before, after] = [
      countSessions(this.#before, combinations),
      countSessions(this.#after, combinations),
    ];
    const [was, is] = [before / this.#app.before.sessions, after / this.#app.after.sessions];
    return (
      after > 0 && (before < MIN_SESSIONS || (was < NEW_VALUE.fromShare && is >= NEW_VALUE.growth * was))
    );
  }
}

/** The sums of a range of hours, without the sessions that incidents set aside at `now`. */
export function sumsWithout(
  incidents: readonly Incident[],
  history: History,
  metric: string,
  from: number,
  until: number,
  now: number,
): Sums {
  const gaps = incidents
    .map((incident) => {
      const hours = hoursSetAside(incident, now);
      const combinations = combinationsOf(incident, history);
      return { combinations, from: Math.max(from, hours.from), until: Math.min(until, hours.until) };
    })
    .filter((gap) => gap.from < gap.until);
  const edges = [...new Set([from, until, ...gaps.flatMap((gap) => [gap.from, gap.until])])].sort(
    (a, b) => a - b,
  );
  const parts = edges.slice(1).map((end, at) => {
    const sums = history.sums(metric, edges[at] ?? from, end);
    for (const gap of gaps.filter((one) => one.from < end && end <= one.until))
      for (const combination of gap.combinations)
        sums.fill(0, combination * SUMS_PER_COMBINATION, (combination + 1) * SUMS_PER_COMBINATION);
    return sums;
  });
  return parts.reduce((total, part) => total.map((sum, at) => sum + (part[at] ?? 0)));
}

/**
 * Gives each combination in an open incident a stratum of its own, so that more traffic to it is only a shift of mix.
 * A successor shares the strata of the model or version that it replaced, so it alerts only if it does worse.
 */
function apart(strata: Strata, open: readonly Incident[], history: History): Strata {
  if (open.length === 0) return strata;
  const ids = Int32Array.from(strata.ids);
  let { count } = strata;
  for (const incident of open) {
    const { slice, successors } = incident;
    const kept = ['model', 'version'].filter((name) =>
      successors.every((one) => one.get(name) === slice.get(name)),
    );
    const own = history.stratifier.by([...history.tags, ...kept]);
    for (const combination of combinationsOf(incident, history))
      ids[combination] = count + (own.ids[combination] ?? 0);
    count += own.count;
  }
  return { ids, count };
}

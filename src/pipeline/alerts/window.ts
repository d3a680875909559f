// Compares one window of an app's sessions with its baseline, slice by slice.
import { correctionOf, differenceInCells, type SampleInCells } from '../figures/cell-effects.js';
import type { IndexedSlice } from '../figures/combinations.js';
import {
  countSessions,
  ENTRY_LENGTH,
  likeForLike,
  SUMS_PER_COMBINATION,
  type Difference,
  type Entries,
  type Strata,
  type Sums,
} from '../figures/like-for-like.js';
import { riseIsWorse, STRUGGLE } from '../figures/metric.js';
import { belongsTo, OTHER, SUBJECT, type Slice } from '../figures/slice.js';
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
  /** The baseline and the window, each with only the combinations that it has. */
  readonly #samples: [SampleInCells, SampleInCells];
  /** Their sums, less the effects of the cells. */
  readonly #before: Sums;
  readonly #after: Sums;
  readonly #inflation: number;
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
    const sampleOf = (start: number, end: number): SampleInCells => {
      const sample = history.sampleOf(entriesWithout(known, history, metric, start, end, until));
      return {
        ...sample,
        combinations: sample.combinations.filter((one) => sample.sums[one * SUMS_PER_COMBINATION]),
      };
    };
    const [before, after] = (this.#samples = [sampleOf(from - BASELINE_HOURS, from), sampleOf(from, until)]);
    const strata = history.stratifier.by(history.stratifier.choose(history.tags, before, after));
    this.#tagStrata = strata;
    const open = known.filter((incident) => isOpenAt(incident, until));
    this.#strata = apart(strata, open, history);
    const correction = correctionOf(history, before, after, this.#strata);
    [this.#before, this.#after] = correction?.sums ?? [before.sums, after.sums];
    this.#inflation = correction?.inflation ?? 1;
    this.#app = likeForLike({ ...before, sums: this.#before }, { ...after, sums: this.#after }, this.#strata);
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
    // What is in `other` changes by its nature, so its past is no baseline for it.
    return this.history
      .slicesWith(this.#samples[1], minSessions)
      .filter(({ slice }) => this.history.cells === 0 || slice.get(SUBJECT) !== OTHER)
      .map((watched) => this.testSlice(watched, minSessions))
      .filter((test) => test !== undefined);
  }

  testSlice(watched: IndexedSlice, minSessions: number): SliceTest | undefined {
    if (countSessions(this.#after, watched.combinations) < minSessions) return undefined;
    const { baselineSlice, baseline } = this.#baselineOf(watched);
    const difference = likeForLike(
      { sums: this.#before, combinations: baseline },
      { sums: this.#after, combinations: watched.combinations },
      this.#strataFor(watched),
    );
    if (difference.after.matched < minSessions || difference.before.matched < MIN_SESSIONS) return undefined;
    // The effects absorb a little of a small slice's drop and of its noise alike. Only in a large one do they add noise.
    difference.weight /= this.#inflation ** (difference.after.sessions / this.#app.after.sessions);
    const { variance } = this.#app.before;
    const drop = -difference.likeForLike;
    const scale = riseIsWorse(this.metric) ? VARIANCE_OF_A_SHARE : Math.max(variance, MIN_VARIANCE);
    const evidence = (drop * Math.abs(drop) * difference.weight) / scale;
    // In a short window, most strata have one session, which hides how much a share that has risen varies.
    const share = this.metric === STRUGGLE ? difference.after.mean : 0;
    const z = drop / standardErrorOf(difference, Math.max(variance, share * (1 - share)));
    return { watched, baselineSlice, difference, z, evidence };
  }

  /** A test's means are those of scores less their cells' effects. This gives the slice's real means, and its own fit. */
  differenceOf({ watched }: SliceTest): Difference {
    const [before, after] = this.#samples;
    return differenceInCells(
      this.history,
      { ...before, combinations: this.#baselineOf(watched).baseline },
      { ...after, combinations: watched.combinations },
      this.#strataFor(watched),
    );
  }

  #strataFor({ slice }: IndexedSlice): Strata {
    return this.#laterValues.some((value) => belongsTo(slice, value)) ? this.#tagStrata : this.#strata;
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

/** The entries of a range of hours, without the sessions that incidents set aside at `now`. */
export function entriesWithout(
  incidents: readonly Incident[],
  history: History,
  metric: string,
  from: number,
  until: number,
  now: number,
): Entries[] {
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
  return edges.slice(1).flatMap((end, at) => {
    const lists = history.entries(metric, edges[at] ?? from, end);
    const setAside = new Set(
      gaps.flatMap((gap) => (gap.from < end && end <= gap.until ? gap.combinations : [])),
    );
    if (setAside.size === 0) return lists;
    return lists.map((entries) => {
      const kept: Entries = [];
      for (let one = 0; one < entries.length; one += ENTRY_LENGTH)
        if (!setAside.has(entries[one] ?? 0)) kept.push(...entries.slice(one, one + ENTRY_LENGTH));
      return kept;
    });
  });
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

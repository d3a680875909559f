import type { SampleInCells } from '../figures/cell-effects.js';
import { Combinations, type IndexedSlice } from '../figures/combinations.js';
import {
  addUp,
  ENTRY_LENGTH,
  SUMS_PER_COMBINATION,
  type Entries,
  type Sample,
  type Sums,
} from '../figures/like-for-like.js';
import { FAILURE_SHARE, riseIsWorse } from '../figures/metric.js';

/** Times are whole hours since 1970. */
export const DAY = 24;
export const HOUR_MS = 3_600_000;

/** A slice is tested only with this many sessions, both in the window and in its baseline. */
export const MIN_SESSIONS = 20;

/** A history holds one minus a metric for which a rise is bad, so that every incident is a drop. This turns a mean either way. */
export const asScore = (metric: string, mean: number): number => (riseIsWorse(metric) ? 1 - mean : mean);

interface Series {
  hours: Map<number, Entries>;
  days: Map<number, Entries>;
  /** Every session has a score of 1, as when the judge has never failed. */
  isPerfect: boolean;
}

interface Week {
  first: number;
  last: number;
  metrics: Map<string, Series>;
}

/** The sessions of one app under one judge, by metric, by the hour in which they began, by combination and by cell. */
export class History extends Combinations {
  readonly #weeks = new Map<string, Week>();
  /** The slices that could have a baseline, and for each combination the positions of its slices among them. */
  #watched: { slices: IndexedSlice[]; ofCombination: number[][] } | undefined;

  setHour(week: string, metric: string, hour: number, entries: Entries): void {
    const stored: Week = this.#weeks.get(week) ?? { first: hour, last: hour, metrics: new Map() };
    this.#weeks.set(week, stored);
    [stored.first, stored.last] = [Math.min(stored.first, hour), Math.max(stored.last, hour)];
    const series: Series = stored.metrics.get(metric) ?? {
      hours: new Map(),
      days: new Map(),
      isPerfect: true,
    };
    stored.metrics.set(metric, series);
    for (let at = 0; at < entries.length; at += ENTRY_LENGTH) {
      const [sessions = 0, total = 0, squares = 0] = entries.slice(at + 2, at + ENTRY_LENGTH);
      if (riseIsWorse(metric))
        [entries[at + 3], entries[at + 4]] = [sessions - total, sessions - 2 * total + squares];
      series.isPerfect &&= entries[at + 3] === sessions;
    }
    series.hours.set(hour, entries);
    series.days.delete(hour - (hour % DAY));
    this.#watched = undefined;
  }

  deleteWeek(week: string): void {
    this.#weeks.delete(week);
  }

  get allMetrics(): string[] {
    return [...this.#weeks.values()].flatMap(({ metrics }) => [...metrics.keys()]);
  }

  /** The metrics that can have fallen. Helpfulness comes first. */
  get metrics(): string[] {
    const names = [...this.#weeks.values()].flatMap(({ metrics }) =>
      [...metrics].flatMap(([name, { isPerfect }]) => (isPerfect ? [] : name)),
    );
    return [...new Set(['helpfulness', ...names.sort()])];
  }

  /** The slices that could have a baseline, and that have `minSessions` in the sample. */
  slicesWith({ sums, combinations }: Sample, minSessions: number): IndexedSlice[] {
    if (!this.#watched) {
      const slices = this.slicesIn(this.judged(0, Infinity), MIN_SESSIONS);
      const ofCombination = this.combinations.map((): number[] => []);
      for (const [at, slice] of slices.entries())
        for (const one of slice.combinations) ofCombination[one]?.push(at);
      this.#watched = { slices, ofCombination };
    }
    const { slices, ofCombination } = this.#watched;
    const sessions = new Float64Array(slices.length);
    for (const one of combinations)
      for (const at of ofCombination[one] ?? [])
        sessions[at] = (sessions[at] ?? 0) + (sums[one * SUMS_PER_COMBINATION] ?? 0);
    return slices.filter((_, at) => (sessions[at] ?? 0) >= minSessions);
  }

  /** Sums that count the sessions which the judge scored or failed on. A pane from before failure_share has only the first. */
  judged(from: number, until: number): Sums {
    const failures = this.sums(FAILURE_SHARE, from, until);
    return this.sums('helpfulness', from, until).map((sum, at) => Math.max(sum, failures[at] ?? 0));
  }

  hasSessions(metric: string, from: number, until: number): boolean {
    for (const { first, last, metrics } of this.#weeks.values())
      for (let hour = Math.min(last, until - 1); hour >= Math.max(first, from); hour--)
        if (metrics.get(metric)?.hours.has(hour)) return true;
    return false;
  }

  get firstHour(): number {
    return Math.min(...[...this.#weeks.values()].map(({ first }) => first));
  }

  /** The sums of the sessions that began from hour `from` up to, but not in, hour `until`. */
  sums(metric: string, from: number, until: number): Sums {
    return this.sampleOf(this.entries(metric, from, until)).sums;
  }

  sampleOf(
    entries: readonly Entries[],
    combinations: readonly number[] = this.whole.combinations,
  ): SampleInCells {
    return { entries, sums: addUp(entries, this.combinations.length), combinations };
  }

  entries(metric: string, from: number, until: number): Entries[] {
    const lists: Entries[] = [];
    for (const { first, last, metrics } of this.#weeks.values()) {
      const series = metrics.get(metric);
      for (let hour = Math.max(from, first - (first % DAY)); series && hour < until && hour <= last;) {
        const wholeDay = hour % DAY === 0 && hour + DAY <= until;
        if (wholeDay && !series.days.has(hour)) series.days.set(hour, this.#addUpDay(series.hours, hour));
        lists.push((wholeDay ? series.days : series.hours).get(hour) ?? []);
        hour += wholeDay ? DAY : 1;
      }
    }
    return lists;
  }

  #addUpDay(hours: ReadonlyMap<number, Entries>, start: number): Entries {
    const day: Entries = [];
    const places = new Map<number, number>();
    for (let hour = start; hour < start + DAY; hour++) {
      const entries = hours.get(hour) ?? [];
      for (let at = 0; at < entries.length; at += ENTRY_LENGTH) {
        const [combination = 0, cell = 0] = [entries[at], entries[at + 1]];
        const key = combination * (this.cells + 1) + cell;
        const to = places.get(key) ?? day.push(combination, cell, 0, 0, 0) - ENTRY_LENGTH;
        places.set(key, to);
        for (let sum = 2; sum < ENTRY_LENGTH; sum++)
          day[to + sum] = (day[to + sum] ?? 0) + (entries[at + sum] ?? 0);
      }
    }
    return day;
  }
}

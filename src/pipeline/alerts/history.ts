import { Combinations } from '../figures/combinations.js';
import { SUMS_PER_COMBINATION, type Sums } from '../figures/like-for-like.js';

/** Times are whole hours since 1970. */
export const DAY = 24;
export const HOUR_MS = 3_600_000;

/** A flat list of cells. Each is a combination's index, followed by its three sums. */
type Cells = number[];
export const CELL_LENGTH = 1 + SUMS_PER_COMBINATION;

interface Week {
  first: number;
  last: number;
  metrics: Map<string, { hours: Map<number, Cells>; days: Map<number, Cells> }>;
}

/** The sessions of one app under one judge, by metric, by the hour in which they began, and by combination. */
export class History extends Combinations {
  readonly #weeks = new Map<string, Week>();

  /** Sets one hour of a week. Each cell is a combination's index, its sessions, their total and their squares. */
  setHour(week: string, metric: string, hour: number, cells: Cells): void {
    const stored: Week = this.#weeks.get(week) ?? { first: hour, last: hour, metrics: new Map() };
    this.#weeks.set(week, stored);
    [stored.first, stored.last] = [Math.min(stored.first, hour), Math.max(stored.last, hour)];
    const series = stored.metrics.get(metric) ?? {
      hours: new Map<number, Cells>(),
      days: new Map<number, Cells>(),
    };
    stored.metrics.set(metric, series);
    series.hours.set(hour, cells);
    series.days.delete(hour - (hour % DAY));
  }

  deleteWeek(week: string): void {
    this.#weeks.delete(week);
  }

  /** Helpfulness comes first. */
  get metrics(): string[] {
    const names = [...this.#weeks.values()].flatMap(({ metrics }) => [...metrics.keys()]);
    return [...new Set(['helpfulness', ...names.sort()])];
  }

  /** The last hour before `until` in which a session began, or -Infinity. */
  lastHourBefore(until: number): number {
    let latest = -Infinity;
    for (const { first, last, metrics } of this.#weeks.values()) {
      let hour = Math.min(last, until - 1);
      while (hour >= first && !metrics.get('helpfulness')?.hours.has(hour)) hour -= 1;
      if (hour >= first) latest = Math.max(latest, hour);
    }
    return latest;
  }

  get firstHour(): number {
    return Math.min(...[...this.#weeks.values()].map(({ first }) => first));
  }

  /** The sums of the sessions that began from hour `from` up to, but not in, hour `until`. */
  sums(metric: string, from: number, until: number): Sums {
    const sums = new Float64Array(this.combinations.length * SUMS_PER_COMBINATION);
    for (const { first, last, metrics } of this.#weeks.values()) {
      const series = metrics.get(metric);
      for (let hour = Math.max(from, first - (first % DAY)); series && hour < until && hour <= last;) {
        const wholeDay = hour % DAY === 0 && hour + DAY <= until;
        if (wholeDay && !series.days.has(hour)) series.days.set(hour, this.#addUpDay(series.hours, hour));
        addCells(sums, (wholeDay ? series.days : series.hours).get(hour) ?? []);
        hour += wholeDay ? DAY : 1;
      }
    }
    return sums;
  }

  #addUpDay(hours: ReadonlyMap<number, Cells>, start: number): Cells {
    const sums = new Float64Array(this.combinations.length * SUMS_PER_COMBINATION);
    for (let hour = start; hour < start + DAY; hour++) addCells(sums, hours.get(hour) ?? []);
    const cells: Cells = [];
    for (let at = 0; at < sums.length; at += SUMS_PER_COMBINATION)
      if (sums[at])
        cells.push(at / SUMS_PER_COMBINATION, sums[at] ?? 0, sums[at + 1] ?? 0, sums[at + 2] ?? 0);
    return cells;
  }
}

function addCells(sums: Sums, cells: Cells): void {
  for (let at = 0; at < cells.length; at += CELL_LENGTH) {
    const to = (cells[at] ?? 0) * SUMS_PER_COMBINATION;
    for (let sum = 0; sum < SUMS_PER_COMBINATION; sum++)
      sums[to + sum] = (sums[to + sum] ?? 0) + (cells[at + 1 + sum] ?? 0);
  }
}

import { readQuery } from '../../platform/store/sql.js';
import type { Store } from '../../platform/store/store.js';
import { ENTRY_LENGTH } from '../figures/like-for-like.js';
import { parseCombination } from '../figures/slice.js';
import { History } from './history.js';

const WEEK_OF_SESSIONS = readQuery('pipeline/alerts/sql/week-of-sessions');

/** A late event needs earlier weeks than the next check does, and more may follow. So that many are kept for that long. */
const SPARE = { weeks: 4, ms: 3_600_000 };

export interface Series {
  judge: string;
  app: string;
  history: History;
}

interface Row {
  judge: string;
  app: string;
  metric: string;
  hour: number;
  entries: number[];
  combination: string;
}

/** Keeps the weeks that the detector needs in memory, and reads a week again only when it has been refreshed. */
export class Histories {
  readonly #series = new Map<string, Series>();
  /** Each loaded week's `refreshed_at`. */
  readonly #loaded = new Map<string, string>();
  readonly #neededAt = new Map<string, number>();

  /** With `whole`, an app is not divided into slices, which is much quicker to load. */
  constructor(
    private readonly store: Store,
    private readonly whole = false,
  ) {}

  async load(weeks: readonly { week_start: string; refreshed_at: string }[]): Promise<Series[]> {
    const now = performance.now();
    for (const { week_start } of weeks) this.#neededAt.set(week_start, now);
    // Starting afresh also forgets the combinations that only the spare weeks had.
    const spare = [...this.#neededAt.values()].filter((time) => time < now);
    if (spare.length > SPARE.weeks || spare.some((time) => now - time > SPARE.ms)) {
      for (const [week, time] of this.#neededAt) if (time < now) this.#neededAt.delete(week);
      this.#series.clear();
      this.#loaded.clear();
    }
    for (const { week_start: week, refreshed_at } of weeks) {
      if (this.#loaded.get(week) === refreshed_at) continue;
      this.#replace(week, await this.store.rows<Row>(WEEK_OF_SESSIONS, { week, whole: Number(this.whole) }));
      this.#loaded.set(week, refreshed_at);
    }
    return [...this.#series.values()];
  }

  #replace(week: string, rows: readonly Row[]): void {
    for (const { history } of this.#series.values()) history.deleteWeek(week);
    const combinations = new Map(
      rows.filter(({ metric }) => metric === '').map((row) => [row.entries[0], row.combination]),
    );
    for (const { judge, app, metric, hour, entries } of rows.filter((row) => row.metric !== '')) {
      const key = JSON.stringify([judge, app]);
      const series = this.#series.get(key) ?? { judge, app, history: new History() };
      this.#series.set(key, series);
      for (let at = 0; at < entries.length; at += ENTRY_LENGTH) {
        const combination = combinations.get(entries[at]);
        // The two halves of the query can straddle a refresh. The week is then read again at the next check.
        if (combination === undefined) entries.fill(0, at, at + ENTRY_LENGTH);
        else entries[at] = series.history.indexOf(combination, parseCombination);
        entries[at + 1] = series.history.indexOfCell(entries[at + 1] ?? 0);
      }
      series.history.setHour(week, metric, hour, entries);
    }
  }
}

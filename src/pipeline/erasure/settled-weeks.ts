import type { Store } from '../../platform/store/store.js';
import { weekStates, type WeekState } from '../figures/refresh.js';

const QUIET_MS = 86_400_000;

/**
 * Picks the weeks that have all their events, and so may be frozen. A week is closed as soon as its first old
 * events arrive, so being closed says nothing about an import or a rebuild that is still filling it. Two more
 * things must hold:
 * - Its figures have not changed for a day. Kafka cannot tell whether a file has more rows to come.
 * - What was in Kafka after that day has reached the store without changing it. The day may have been an outage.
 */
export class SettledWeeks {
  #waiting: { weeks: readonly WeekState[]; watermark: { passed(): Promise<boolean> } } | undefined;

  constructor(
    private readonly store: Store,
    private readonly newWatermark: () => { passed(): Promise<boolean> },
  ) {}

  async among(candidates: readonly WeekState[], now: number): Promise<string[]> {
    if (!this.#waiting) {
      const weeks = candidates.length > 0 ? await this.#quietAmong(candidates, now) : [];
      if (weeks.length === 0) return [];
      this.#waiting = { weeks, watermark: this.newWatermark() };
    }
    if (!(await this.#waiting.watermark.passed())) return [];
    const { weeks } = this.#waiting;
    this.#waiting = undefined;
    // The revisions are read after the watermark has passed, so they count everything that it waited for.
    const revisions = new Map((await weekStates(this.store)).map((week) => [week.week_start, week.revision]));
    return weeks
      .filter(({ week_start, revision }) => revisions.get(week_start) === revision)
      .map(({ week_start }) => week_start);
  }

  async #quietAmong(candidates: readonly WeekState[], now: number): Promise<WeekState[]> {
    const changed = await this.store.rows<{ week_start: string }>(
      `SELECT DISTINCT week_start FROM weekly_rows
       WHERE scope = 'overall' AND computed_at > fromUnixTimestamp64Milli({since:Int64})`,
      { since: now - QUIET_MS },
    );
    return candidates.filter(({ week_start }) => !changed.some((week) => week.week_start === week_start));
  }
}

import { DateTime } from 'luxon';

/** Figures are added up from panes of this much event time. */
export const PANE_MS = 900_000;
export const DAY_MS = 86_400_000;

/** Weeks that run from Monday 00:00 in one time zone. A week is named by its Monday's date. */
export class Calendar {
  /** A cache of week boundaries. Time zone lookups are slow, and most events fall in the same few weeks. */
  readonly #cachedWeeks: { week: string; from: number; until: number }[] = [];

  constructor(readonly zone: string) {}

  weekOf(time: number): string {
    const cached = this.#cachedWeeks.find(({ from, until }) => time >= from && time < until);
    if (cached) return cached.week;
    const week = DateTime.fromMillis(time, { zone: this.zone }).startOf('week').toFormat('yyyy-MM-dd');
    this.#cachedWeeks.unshift({ week, from: this.startOf(week), until: this.endOf(week) });
    return week;
  }

  dayOf(time: number): string {
    return DateTime.fromMillis(time, { zone: this.zone }).toFormat('yyyy-MM-dd');
  }

  /** Reads a date or time. Without an offset it is in this time zone. As an end, a date includes its whole day. */
  timeOf(text: string, edge: 'start' | 'end' = 'start'): number | undefined {
    const time = DateTime.fromISO(text.replace(' ', 'T'), { zone: this.zone });
    if (!/^\d{4}-/.test(text) || !time.isValid) return undefined;
    return edge === 'end' && /^\d{4}-\d\d-\d\d$/.test(text)
      ? this.startOf(addDays(text, 1))
      : time.toMillis();
  }

  startOf(week: string): number {
    return DateTime.fromISO(week, { zone: this.zone }).toMillis();
  }

  /** The first instant of the next week. Because of daylight saving, a week is not always 168 hours long. */
  endOf(week: string): number {
    return this.startOf(addDays(week, 7));
  }
}

export function addDays(date: string, days: number): string {
  return new Date(Date.parse(date) + days * DAY_MS).toISOString().slice(0, 10);
}

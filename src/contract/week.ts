import { DateTime } from 'luxon';

const DAY_MS = 86_400_000;

/** Weeks that run from Monday 00:00 in one time zone. A week is named by its Monday's date. */
export class Calendar {
  /** Zone look-ups are slow, and most events fall in the same few weeks. */
  readonly #known: { week: string; from: number; until: number }[] = [];

  constructor(readonly zone: string) {}

  weekOf(time: number): string {
    const known = this.#known.find(({ from, until }) => time >= from && time < until);
    if (known) return known.week;
    const week = DateTime.fromMillis(time, { zone: this.zone }).startOf('week').toFormat('yyyy-MM-dd');
    this.#known.unshift({ week, from: this.startOf(week), until: this.endOf(week) });
    return week;
  }

  dayOf(time: number): string {
    return DateTime.fromMillis(time, { zone: this.zone }).toFormat('yyyy-MM-dd');
  }

  startOf(week: string): number {
    return DateTime.fromISO(week, { zone: this.zone }).toMillis();
  }

  /** The first instant of the next week. With daylight saving, that is not always 168 hours on. */
  endOf(week: string): number {
    return this.startOf(addDays(week, 7));
  }
}

export function addDays(date: string, days: number): string {
  return new Date(Date.parse(date) + days * DAY_MS).toISOString().slice(0, 10);
}

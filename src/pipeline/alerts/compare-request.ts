// Turns what a person asks of `compare`, in flags or in a URL, into its two sides.
import { Calendar } from '../../contract/week.js';
import type { Store } from '../../platform/store/store.js';
import { weekTimezone } from '../../platform/store/week-timezone.js';
import type { Sides } from '../figures/comparison.js';
import { ALL_TIME, type Selection } from '../figures/selection.js';
import { dimensionNamed } from '../figures/slice.js';
import { findAlert, sidesOf } from './alerts.js';

export interface CompareRequest {
  /** One of these three says what is compared. `by` and `weeks` take two `values`. */
  by?: string;
  weeks?: boolean;
  alert?: string;
  values: readonly string[];
  app?: string;
  judge?: string;
  from?: string;
  to?: string;
  /** Each is NAME=VALUE. */
  where: readonly string[];
  without: readonly string[];
}

/** The request makes no sense. Its message is for the person who made it. */
export class BadComparison extends Error {}

export async function sidesFor(store: Store, request: CompareRequest): Promise<Sides> {
  const { by, weeks, alert, values, app, judge, from, to, where } = request;
  if ([by !== undefined, weeks, alert !== undefined].filter(Boolean).length !== 1)
    throw new BadComparison('Say what to compare: two values of a dimension, two weeks, or an alert.');
  const without = request.without.map(dimensionNamed);
  if (alert !== undefined) {
    if ([app, judge, from, to, ...where, ...values].some((given) => given !== undefined))
      throw new BadComparison(
        'An alert already has its app, judge, slice and times, so they cannot be given too.',
      );
    const stored = await findAlert(store, alert);
    if (!stored) throw new BadComparison(`No alert has the id ${alert}. \`afterthought alerts\` lists them.`);
    return { ...sidesOf(stored), without };
  }

  const [a, b] = values;
  if (a === undefined || b === undefined || values.length > 2 || a === b)
    throw new BadComparison(
      `Give two different ${weeks ? 'weeks' : `values of ${by}`}, the earlier one first.`,
    );
  const calendar = new Calendar((await weekTimezone(store)) ?? 'UTC');
  const slice = conditionsOf(app === undefined ? where : [...where, `app=${app}`]);

  if (by === undefined) {
    if (from !== undefined || to !== undefined)
      throw new BadComparison('Weeks are compared whole, without from and to.');
    const weekOf = (date: string): Selection => {
      const week = calendar.weekOf(timeOf(date, calendar));
      return { slice, from: calendar.startOf(week), until: calendar.endOf(week) };
    };
    const [before, after] = [weekOf(a), weekOf(b)];
    if (before.from === after.from) throw new BadComparison(`${a} and ${b} are in the same week.`);
    return { before, after, judge, without };
  }

  const dimension = dimensionNamed(by);
  if (slice.has(dimension))
    throw new BadComparison(`${by} is being compared, so it cannot also be a condition.`);
  const range = {
    from: from === undefined ? ALL_TIME.from : timeOf(from, calendar),
    until: to === undefined ? ALL_TIME.until : timeOf(to, calendar, 'end'),
  };
  if (range.from >= range.until) throw new BadComparison('from must be earlier than to.');
  const side = (value: string): Selection => ({ ...range, slice: new Map([...slice, [dimension, value]]) });
  return { before: side(a), after: side(b), judge, without: [...without, dimension] };
}

export function conditionsOf(where: readonly string[]): Map<string, string> {
  const slice = new Map<string, string>();
  for (const condition of where) {
    const [, name, value] = /^([^=]+)=(.*)$/s.exec(condition) ?? [];
    if (name === undefined || value === undefined)
      throw new BadComparison(`"${condition}" is not a condition. Write NAME=VALUE, such as language=de.`);
    if ((slice.get(dimensionNamed(name)) ?? value) !== value)
      throw new BadComparison(`${name} is given two values.`);
    slice.set(dimensionNamed(name), value);
  }
  return slice;
}

export function timeOf(text: string, calendar: Calendar, edge?: 'end'): number {
  const time = calendar.timeOf(text, edge);
  if (time === undefined)
    throw new BadComparison(`"${text}" is not a date. Write 2026-03-02, or 2026-03-02T14:00.`);
  return time;
}

import type { Choices, Estimate } from '../queries/views/responses.js';

export const DAY_MS = 86_400_000;

export const score = (value: number | null | undefined, digits = 2): string => value?.toFixed(digits) ?? '–';
export const signed = (value: number, digits = 3): string =>
  `${Number(value.toFixed(digits)) < 0 ? '−' : '+'}${Math.abs(value).toFixed(digits)}`;
export const percent = (share: number): string => `${Math.round(100 * share)}%`;
export const number = (value: number): string => value.toLocaleString('en-GB');
export const dollars = (value: number): string => `$${value.toFixed(value < 1 ? 4 : 2)}`;
export const count = (amount: number, one: string, many = `${one}s`): string =>
  `${number(amount)} ${amount === 1 ? one : many}`;

export function withInterval(
  { value, low, high }: Estimate,
  format: (value: number) => string = score,
): string {
  return format(value) + (low === null || high === null ? '' : ` (${format(low)} to ${format(high)})`);
}

export const addDays = (date: string, days: number): string =>
  new Date(Date.parse(date) + days * DAY_MS).toISOString().slice(0, 10);

/** A calendar date has no time zone, so it is read and written as UTC. */
export function day(date: string | number, timeZone = 'UTC'): string {
  return new Date(date).toLocaleDateString('en-GB', { day: 'numeric', month: 'short', timeZone });
}

export function time(instant: string | number, timeZone: string): string {
  return new Date(instant).toLocaleString('en-GB', { dateStyle: 'medium', timeStyle: 'short', timeZone });
}

export const capitalised = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

export function describeSlice({
  slice,
  subject_name,
}: {
  slice: Record<string, string>;
  subject_name: string | null;
}): string {
  return Object.entries(slice)
    .map(([name, value]) =>
      name === 'subject' && subject_name !== null
        ? `questions about ${subject_name}`
        : value === ''
          ? `no ${name}`
          : `${name} ${value}`,
    )
    .join(' and ');
}

/** What a dimension's value is called. Only a discovered subject has a name besides its id. */
export function labelOf(
  dimension: string,
  value: string,
  { subjectNames }: Pick<Choices, 'subjectNames'>,
): string {
  return (
    (dimension === 'subject' && Object.hasOwn(subjectNames, value) ? subjectNames[value] : undefined) ?? value
  );
}

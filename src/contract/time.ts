import { DateTime } from 'luxon';

const EARLIEST = Date.UTC(2000, 0, 1);
const MAX_AHEAD_MS = 366 * 86_400_000;

const EPOCH = /^\d+(\.\d+)?$/;
const ISO_DATE_FIRST = /^\d{4}-\d\d-\d\d($|[Tt ])/;
/** Luxon accepts any two digits in a UTC offset, so impossible offsets are rejected here. */
const IMPOSSIBLE_OFFSET = /[+-](1[5-9]|[2-9]\d|\d\d:?[6-9]\d)/;
/** As `toISOString` writes it. */
export const CANONICAL_TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$/;

export function isPlausibleTime(ms: number, now: number): boolean {
  return ms >= EARLIEST && ms <= now + MAX_AHEAD_MS;
}

/** Parses an ISO 8601 or epoch time into epoch milliseconds, or says what is wrong with it. */
export function readTime(value: string | number, now: number): number | { problem: string } {
  const ms = toMilliseconds(value);
  if (isPlausibleTime(ms, now)) return ms;
  const shown = JSON.stringify(String(value).slice(0, 40));
  if (Number.isNaN(ms)) {
    const fault = /^\s*\d\d?[/.-]\d\d?[/.-]\d/.test(String(value)) ? 'ambiguous' : 'not a time that we read';
    return { problem: `${shown} is ${fault}. Write ISO 8601 (2026-03-01T09:30:00Z) or an epoch time.` };
  }
  return { problem: `${shown} is ${ms < EARLIEST ? 'before the year 2000' : 'over a year in the future'}` };
}

function toMilliseconds(value: string | number): number {
  if (typeof value === 'number') return fromEpoch(value);
  const text = value.trim().replace(/^(\d{4})([/.])(\d\d)\2(\d\d)(?=$|[T ])/, '$1-$3-$4');
  if (EPOCH.test(text)) return fromEpoch(Number(text));
  if (CANONICAL_TIME.test(text)) {
    // A fast path, ten times cheaper than Luxon. The round trip rejects dates such as 30 February.
    const ms = Date.parse(text);
    return !Number.isNaN(ms) && new Date(ms).toISOString() === text ? ms : NaN;
  }
  if (text.length < 50 && /^(\d\d?[ -])?[a-z]{3}/i.test(text)) return fromMonthName(text);
  if (!ISO_DATE_FIRST.test(text) || IMPOSSIBLE_OFFSET.test(text.slice(11))) return NaN;
  return DateTime.fromISO(text.replace(' ', 'T').replace(/ ?UTC$| (?=[+-]\d|Z$)/, ''), {
    zone: 'utc',
  }).toMillis();
}

/** An English month's name leaves no doubt about the order, as in `16 Mar 2026` or an HTTP date. */
function fromMonthName(text: string): number {
  const formats = ['d MMM yyyy', 'd MMMM yyyy', 'd-MMM-yyyy', 'MMM d, yyyy', 'MMMM d, yyyy'].flatMap(
    (day) => [day, `${day} H:mm`, `${day} H:mm:ss`],
  );
  const options = { zone: 'utc', locale: 'en-US' };
  const format = formats.find((one) => DateTime.fromFormat(text, one, options).isValid);
  return (
    format ? DateTime.fromFormat(text, format, options) : DateTime.fromRFC2822(text, options)
  ).toMillis();
}

/** Infers the unit (s, ms, µs or ns) from the magnitude. Their plausible ranges do not overlap. */
function fromEpoch(value: number): number {
  if (value < 1e11) return Math.round(value * 1000);
  if (value < 1e14) return Math.floor(value);
  // A double stores nanoseconds in steps of about 256. Round first, so that the error cannot lose 1 ms.
  return Math.floor((value < 1e17 ? value : Math.round(value / 1e3)) / 1e3);
}

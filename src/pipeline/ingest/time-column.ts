// Finds a record's time under the names, and in the spellings, that spreadsheets and databases give it.
import { DateTime } from 'luxon';
import { isJsonObject } from '../../contract/json.js';
import { CANONICAL_TIME, readTime } from '../../contract/time.js';
import type { LeftOut } from './dimensions.js';
import { normaliseName } from './field-map.js';
import { member, parseIfJson } from './values.js';

/** In order of preference. The last three often hold something else, such as a duration. */
const NAMES = [
  'timestamp',
  '@timestamp',
  'eventtime',
  'createdat',
  'datetime',
  'starttime',
  'startedat',
  'loggedat',
  'created',
  'date',
  'time',
  'ts',
];
const DOUBTFUL = NAMES.slice(-3);

const YEAR_FIRST = /^(\d{4})([-/.])(\d\d?)\2(\d\d?)(?:,? +|T|$)/;
const CLOCK = /(?<=^|[T\s])(\d\d?)(:\d\d(?::\d\d(?:[.,]\d+)?)?)(?:\s?([ap])\.?m\.?)?/i;

/** Rewrites a time that leaves no doubt into a spelling that `readTime` takes. Anything else is returned as it is. */
export function respelled(given: unknown): unknown {
  // `readTime` takes 24:00 only in another spelling.
  if (typeof given === 'string' && CANONICAL_TIME.test(given) && !given.includes('T24')) return given;
  const value = parseIfJson(given);
  if (isJsonObject(value)) {
    // MongoDB's extended JSON, and a Timestamp of Firestore or protobuf.
    const wrapped = member(value, '$date', '$numberLong');
    const seconds = Number(member(value, '_seconds', 'seconds'));
    const nanoseconds = Number(member(value, '_nanoseconds', 'nanoseconds', 'nanos') ?? 0);
    return wrapped === undefined
      ? seconds * 1000 + Math.floor(nanoseconds / 1e6) || given
      : respelled(wrapped);
  }
  if (typeof value !== 'string') return given;
  const padded = (digits: string | number): string => String(digits).padStart(2, '0');
  return value
    .trim()
    .replace(
      YEAR_FIRST,
      (_, year: string, __, month: string, day: string) => `${year}-${padded(month)}-${padded(day)} `,
    )
    .replace(CLOCK, (whole, hour: string, rest: string, half: string | undefined) => {
      if (half && Number(hour) > 12) return whole;
      return padded(half ? (Number(hour) % 12) + (/p/i.test(half) ? 12 : 0) : hour) + rest;
    })
    .trimEnd();
}

export function isDateAlone(given: unknown): boolean {
  return typeof given === 'string' && !/:|\dT\d|^\d+(\.\d+)?$/i.test(given.trim());
}

/** The first moment that has this date both in the zone and in UTC. The store tells an event's copies by their UTC day. */
export function timeOfDate(date: string, zone = 'UTC'): number {
  return Math.max(Date.parse(date), DateTime.fromISO(date, { zone }).toMillis());
}

/**
 * The time of a record that has no `occurred_at`, from a field with a usual name for it. `preferred` names are tried
 * before those. A field that cannot be read is reported as left out. `asWritten` respells nothing, as default ids require.
 */
export function timeUnderOtherName(
  raw: unknown,
  now: number,
  { asWritten = false, preferred = [] }: { asWritten?: boolean; preferred?: string[] } = {},
): { time?: number; given?: unknown; leftOut: LeftOut[] } {
  const fields = new Map(
    Object.entries(isJsonObject(raw) ? raw : {}).map(([name, value]) => [
      normaliseName(name),
      { name, value },
    ]),
  );
  const valueOf = (name: string): unknown =>
    asWritten ? fields.get(name)?.value : respelled(fields.get(name)?.value);
  const leftOut: LeftOut[] = [];
  for (const known of [...preferred, ...NAMES]) {
    const value = fields.has(known) ? valueOf(known) : undefined;
    const isScalar = typeof value === 'string' || typeof value === 'number';
    if (isScalar ? String(value).trim() === '' : !isJsonObject(value)) continue;
    const text = isScalar ? String(value).trim() : '';
    // A spreadsheet may have the day in one column, and the time of day in another.
    const clock = known === 'date' ? valueOf('time') : undefined;
    const hasClock =
      typeof clock === 'string' && /^\d\d:\d\d/.test(clock.trim()) && /^\d{4}-\d\d-\d\d$/.test(text);
    const given = hasClock ? `${text}T${clock.trim()}` : isScalar ? value : '';
    const time = readTime(given, now);
    if (typeof time === 'number') return { time, given, leftOut: [] };
    if (!DOUBTFUL.includes(known) || (known === 'date' && /\d[/.-]\d/.test(text))) {
      const detail = `The field ${String(fields.get(known)?.name)} was not taken as the event's time: ${time.problem.replace(/^".*?" /, 'it ').replace(/\.?$/, '.')}`;
      leftOut.push({ field: 'occurred_at', reason: 'wrong_type', detail });
    }
  }
  return { leftOut };
}

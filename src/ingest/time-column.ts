import { normaliseName } from '../contract/field-map.js';
import { isJsonObject } from '../contract/json.js';
import { readTime } from '../contract/time.js';
import type { LeftOut } from './dimensions.js';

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

/**
 * The time of an event that has no `occurred_at`, from a field with a usual name for it. The first release ignored
 * these fields, so one that cannot be read is left out and does not reject the event.
 */
export function timeUnderOtherName(raw: unknown, now: number): { time?: number; leftOut: LeftOut[] } {
  const fields = new Map(
    Object.entries(isJsonObject(raw) ? raw : {}).map(([name, value]) => [
      normaliseName(name),
      { name, value },
    ]),
  );
  const leftOut: LeftOut[] = [];
  for (const known of NAMES) {
    const { name, value } = fields.get(known) ?? {};
    if ((typeof value !== 'string' && typeof value !== 'number') || String(value).trim() === '') continue;
    // A spreadsheet may have the day in one column, and the time of day in another.
    const clock = known === 'date' ? fields.get('time')?.value : undefined;
    const hasClock =
      typeof clock === 'string' &&
      /^\d\d:\d\d/.test(clock.trim()) &&
      /^\d{4}-\d\d-\d\d$/.test(String(value).trim());
    const time = readTime(hasClock ? `${String(value).trim()}T${clock.trim()}` : value, now);
    if (typeof time === 'number') return { time, leftOut: [] };
    if (!DOUBTFUL.includes(known) || (known === 'date' && /\d[/.-]\d/.test(String(value)))) {
      const detail = `The field ${String(name)} was not taken as the event's time: ${time.problem.replace(/^".*?" /, 'it ').replace(/\.?$/, '.')}`;
      leftOut.push({ field: 'occurred_at', reason: 'wrong_type', detail });
    }
  }
  return { leftOut };
}

import type { Result } from '../events/result.js';
import type { Calendar } from '../events/week.js';
import { Fatal } from '../runtime/errors.js';
import type { Store } from './store.js';

/** ClickHouse takes a parameter of up to 128 KiB. */
const MAX_LIST_CHARS = 30_000;

export async function weekTimezone(store: Store): Promise<string | undefined> {
  const query =
    "SELECT value FROM store_settings WHERE name = 'week_timezone' ORDER BY set_at, value LIMIT 1";
  return (await store.rows<{ value: string }>(query))[0]?.value;
}

/** Rows carry their week, so a store keeps the zone of the first process that wrote to it. */
export async function pinWeekTimezone(store: Store, zone: string): Promise<void> {
  const pinned = await weekTimezone(store);
  if (!pinned) {
    await store.insert('store_settings', [{ name: 'week_timezone', value: zone }]);
    return pinWeekTimezone(store, zone);
  }
  if (pinned !== zone) {
    throw new Fatal(
      `WEEK_TIMEZONE is ${zone}, but this store's weeks are cut in ${pinned}. ` +
        'Set that, or use a new DATA_DIR or CLICKHOUSE_DATABASE.',
    );
  }
}

/** Idempotent: a result that is stored twice counts once. */
export async function storeResults(
  store: Store,
  calendar: Calendar,
  results: readonly Result[],
): Promise<void> {
  if (results.length === 0) return;
  const times = await storedTimes(
    store,
    results.filter((result) => result.occurred_at_defaulted),
  );
  for (const result of results)
    if (!times.has(eventKey(result))) times.set(eventKey(result), result.occurred_at);

  const rows = results.map((result) => {
    // Copies merge only within a day, so one without a time of its own takes the time of the first.
    const occurred_at = (result.occurred_at_defaulted && times.get(eventKey(result))) || result.occurred_at;
    const context = result.context && JSON.stringify(result.context);
    return { ...result, occurred_at, context, week_start: calendar.weekOf(Date.parse(occurred_at)) };
  });
  await store.insert('reflection_rows', rows);
  await markWeeksChanged(
    store,
    rows.map((row) => row.week_start),
  );
}

/** Call it after the change. A materialized view's mark could show before the rows do, and be used up. */
export async function markWeeksChanged(store: Store, weeks: readonly string[]): Promise<void> {
  await store.insert(
    'week_changes',
    [...new Set(weeks)].map((week_start) => ({ week_start, marks: 1 })),
  );
}

async function storedTimes(store: Store, results: readonly Result[]): Promise<Map<string, string>> {
  const times = new Map<string, string>();
  for (const ids of asJsonLists(results.map((result) => result.event_id))) {
    const rows = await store.rows<{ app: string; event_id: string; first: string }>(
      `SELECT app, event_id, min(occurred_at) AS first FROM reflection_rows
       WHERE event_id IN (SELECT arrayJoin(JSONExtract({ids:String}, 'Array(String)')))
       GROUP BY app, event_id`,
      { ids },
    );
    for (const row of rows) times.set(eventKey(row), row.first);
  }
  return times;
}

/** The distinct values, as JSON arrays that each fit in a parameter. */
export function* asJsonLists(values: Iterable<string>): Generator<string> {
  let list = '';
  for (const value of new Set(values)) {
    list += `${list && ','}${JSON.stringify(value)}`;
    if (list.length < MAX_LIST_CHARS) continue;
    yield `[${list}]`;
    list = '';
  }
  if (list) yield `[${list}]`;
}

function eventKey({ app, event_id }: { app: string; event_id: string }): string {
  return `${app.length}:${app}${event_id}`;
}

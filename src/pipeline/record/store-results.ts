import { userHash } from '../../contract/ids.js';
import type { Published, Result } from '../../contract/result.js';
import type { Calendar } from '../../contract/week.js';
import { asJsonLists } from '../../platform/store/sql.js';
import type { Store } from '../../platform/store/store.js';
import { erasedAmong, eraseEvents, hashesOfEvent } from '../erased.js';
import { erase } from '../erasure/forget.js';
import { markEventsChanged } from '../figures/changes.js';

/** Stores the results, except those of erased users. Returns the ones that it stored. */
export async function storeUnlessErased(
  store: Store,
  calendar: Calendar,
  results: readonly Published<Result>[],
): Promise<Result[]> {
  const hashes = new Map(
    [...new Set(results.map(({ user_id }) => user_id))].map((user) => [user, userHash(user)]),
  );
  const before = await erasedAmong(store, hashes.values());
  const kept = results.filter(({ user_id }) => !before.has(hashes.get(user_id) ?? ''));
  const dropped = results.flatMap((result) => {
    const hash = hashes.get(result.user_id) ?? '';
    return before.has(hash) ? hashesOfEvent(hash, result) : [];
  });
  if (dropped.length > 0) await eraseEvents(store, dropped);
  const stored = await storeResults(store, calendar, kept);
  // An erasure that began during the insert may have missed the new rows, so it is run again.
  for (const hash of await erasedAmong(store, hashes.values()))
    if (!before.has(hash)) await erase(store, hash);
  return stored;
}

/** Idempotent: a result that is stored twice counts once. It returns them with the times that they are stored under. */
export async function storeResults(
  store: Store,
  calendar: Calendar,
  results: readonly Published<Result>[],
): Promise<Result[]> {
  if (results.length === 0) return [];
  const timed = await withFirstTimes(store, results);
  const rows = timed.map((result) => ({
    published_at: 0,
    ...result,
    context: result.context && JSON.stringify(result.context),
    week_start: calendar.weekOf(Date.parse(result.occurred_at)),
  }));
  await store.insert('reflection_rows', rows);
  await markEventsChanged(store, calendar, rows);
  return timed;
}

/** ClickHouse finds an event's copies only within a day. So if a time was a default, all copies take the first one. */
export async function withFirstTimes<T extends Result>(store: Store, results: readonly T[]): Promise<T[]> {
  const undated = results.filter((result) => result.occurred_at_defaulted);
  const times = await storedTimes(store, 'event_times WHERE true', undated);
  for (const result of results) if (!times.has(keyOf(result))) times.set(keyOf(result), result.occurred_at);

  // An earlier release gave an event its time of arrival if it could not read the time that we now read.
  const { until } = await store.row<{ until: number }>(
    "SELECT max(toInt64OrZero(value)) AS until FROM store_settings WHERE name = 'last_defaulted_time'",
  );
  const old = results.filter(
    (result) => !result.occurred_at_defaulted && Date.parse(result.occurred_at) <= until,
  );
  const unread = await storedTimes(store, 'reflection_rows WHERE occurred_at_defaulted', old);

  return results.map((result) => {
    const first = (result.occurred_at_defaulted ? times : unread).get(keyOf(result));
    return first === undefined ? result : { ...result, occurred_at: first, occurred_at_defaulted: true };
  });
}

async function storedTimes(
  store: Store,
  source: string,
  results: readonly Result[],
): Promise<Map<string, string>> {
  const times = new Map<string, string>();
  for (const ids of asJsonLists(results.map((result) => result.event_id))) {
    const rows = await store.rows<{ app: string; event_id: string; first: string }>(
      `SELECT app, event_id, min(occurred_at) AS first FROM ${source}
       AND event_id IN (SELECT arrayJoin(JSONExtract({ids:String}, 'Array(String)'))) GROUP BY app, event_id`,
      { ids },
    );
    for (const row of rows) times.set(keyOf(row), row.first);
  }
  return times;
}

function keyOf({ app, event_id }: { app: string; event_id: string }): string {
  return `${app.length}:${app}${event_id}`;
}

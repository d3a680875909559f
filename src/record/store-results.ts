import { userHash } from '../contract/ids.js';
import type { Result } from '../contract/result.js';
import type { Calendar } from '../contract/week.js';
import { markEventsChanged } from '../figures/changes.js';
import { eraseEvents, hashesOfEvent } from '../privacy/erased-events.js';
import { erasedAmong } from '../privacy/erased-users.js';
import { erase } from '../privacy/forget.js';
import type { Store } from '../store/store.js';
import { eventKey, storedTimes } from './stored-times.js';

/** Stores the results, except those of erased users. Returns the ones that it stored. */
export async function storeUnlessErased(
  store: Store,
  calendar: Calendar,
  results: readonly Result[],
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
  await storeResults(store, calendar, kept);
  // An erasure that began during the insert may have missed the new rows, so it is run again.
  for (const hash of await erasedAmong(store, hashes.values()))
    if (!before.has(hash)) await erase(store, hash);
  return kept;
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
    // ClickHouse deduplicates only within a day, so a duplicate with a defaulted time reuses the first time.
    const occurred_at = (result.occurred_at_defaulted && times.get(eventKey(result))) || result.occurred_at;
    const context = result.context && JSON.stringify(result.context);
    return { ...result, occurred_at, context, week_start: calendar.weekOf(Date.parse(occurred_at)) };
  });
  await store.insert('reflection_rows', rows);
  await markEventsChanged(store, calendar, rows);
}

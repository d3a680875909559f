import { FatalError } from '../runtime/errors.js';
import type { Store } from './store.js';

export async function weekTimezone(store: Store): Promise<string | undefined> {
  const query =
    "SELECT value FROM store_settings WHERE name = 'week_timezone' ORDER BY set_at, value LIMIT 1";
  return (await store.rows<{ value: string }>(query))[0]?.value;
}

/**
 * Each row stores its week, so the time zone cannot change. The first process to write to a store sets it.
 */
export async function pinWeekTimezone(store: Store, zone: string): Promise<void> {
  const pinned = await weekTimezone(store);
  if (!pinned) {
    await store.insert('store_settings', [{ name: 'week_timezone', value: zone }]);
    return pinWeekTimezone(store, zone);
  }
  if (pinned !== zone) {
    throw new FatalError(
      `WEEK_TIMEZONE is ${zone}, but this store's weeks use ${pinned}. ` +
        'Set WEEK_TIMEZONE to that zone, or use a new DATA_DIR or CLICKHOUSE_DATABASE.',
    );
  }
}

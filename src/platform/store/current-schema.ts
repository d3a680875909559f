import { FatalError } from '../runtime/errors.js';
import { requireSupportedEngine } from './engine-version.js';
import { migrate, pendingMigrations } from './migrations.js';
import type { Store } from './store.js';

/**
 * Makes the store ready for a one-off command. The command may be newer than a service that is using the
 * store, so it migrates only a store that is empty, or an embedded one that no other process can be using.
 */
export async function requireCurrentSchema(store: Store): Promise<void> {
  // Another process may be creating the store. It writes data only after the last migration, so asking in this
  // order never takes a half-created store for an old one.
  if ((await store.isInProcess()) || (await isEmpty(store))) {
    await migrate(store);
    return;
  }
  const pending = await pendingMigrations(store);
  if (pending.length === 0) return;
  throw new FatalError(
    `The store lacks ${pending.join(', ')}, and an earlier Afterthought may be using it. ` +
      'Upgrade the service or run `afterthought migrate`, or use the same version as the service.',
  );
}

/** Whatever records results first sets the week's time zone in `store_settings`. */
async function isEmpty(store: Store): Promise<boolean> {
  await requireSupportedEngine(store);
  await store.createDatabase();
  const tables = await store.rows(
    "SELECT 1 FROM system.tables WHERE database = currentDatabase() AND name = 'store_settings'",
  );
  return tables.length === 0 || (await store.rows('SELECT 1 FROM store_settings LIMIT 1')).length === 0;
}

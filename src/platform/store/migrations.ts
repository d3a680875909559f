import { readdirSync, readFileSync } from 'node:fs';
import { FatalError } from '../runtime/errors.js';
import { clickHouseErrorOf } from './errors.js';
import type { Store } from './store.js';
import { ALL_TABLES } from './tables.js';

const FOLDER = new URL('../../../schemas/clickhouse/', import.meta.url);
const MAX_ATTEMPTS = 10;

export interface Migrated {
  version: number;
  applied: string[];
  /** A unique id for this store. It changes if the store is deleted and recreated. */
  storeId: string;
}

/**
 * Applies pending migrations. No lock is needed, because every statement is idempotent and nothing is
 * recorded until the last statement has run.
 */
export async function migrate(store: Store): Promise<Migrated> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await applyPending(store);
    } catch (error) {
      // Another process is further on, and has dropped a table that an earlier migration uses.
      const isOvertaken = clickHouseErrorOf((error as Error).cause)?.type === 'UNKNOWN_TABLE';
      if (!isOvertaken || attempt === MAX_ATTEMPTS) throw error;
    }
  }
}

async function applyPending(store: Store): Promise<Migrated> {
  await requireSupportedEngine(store);
  await store.createDatabase();
  const storeId = await ensureStoreId(store);

  const files = migrationFiles();
  const applied = await pendingMigrations(store);
  // A missing migration may be numbered below one that was applied. The later ones are then repeated, so that
  // a view which both replace ends up as it would in a new store.
  for (const name of applied[0] === undefined ? [] : files.slice(files.indexOf(applied[0]))) {
    const statements = readFileSync(new URL(name, FOLDER), 'utf8').split(/;\s*$/m);
    for (const statement of statements) if (statement.trim()) await store.run(statement);
  }
  if (applied.length > 0) await makeDurable(store);
  await store.insert(
    'schema_migrations',
    applied.map((name) => ({ version: versionOf(name), name })),
  );
  return { version: Math.max(...files.map(versionOf)), applied, storeId };
}

/** The migrations that the store lacks. It refuses a store that has one which this release does not know. */
export async function pendingMigrations(store: Store): Promise<string[]> {
  const files = migrationFiles();
  const known = files.map(versionOf);
  const rows = await store.rows<{ version: number }>('SELECT DISTINCT version FROM schema_migrations');
  const done = rows.map(({ version }) => version);
  const unknown = done.filter((version) => !known.includes(version));
  if (unknown.length > 0) {
    throw new FatalError(
      `The store has schema version ${Math.max(...unknown)}, from a newer Afterthought. This one does not know it: upgrade it.`,
    );
  }
  return files.filter((name) => !done.includes(versionOf(name)));
}

/**
 * By default, ClickHouse confirms an insert before it is on disk. A power cut could then keep a later insert, such
 * as Record's position, and lose the rows that it covers.
 */
async function makeDurable(store: Store): Promise<void> {
  const tables = await store.rows<{ name: string }>(
    `SELECT name FROM system.tables
     WHERE database = currentDatabase() AND engine LIKE '%MergeTree' AND engine_full NOT LIKE '%fsync_after_insert%'`,
  );
  for (const { name } of tables.filter((table) => ALL_TABLES.some((ours) => ours.name === table.name)))
    await store.run(
      `ALTER TABLE ${name} MODIFY SETTING fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1`,
    );
}

function migrationFiles(): string[] {
  return readdirSync(FOLDER).sort();
}

function versionOf(file: string): number {
  return parseInt(file, 10);
}

async function ensureStoreId(store: Store): Promise<string> {
  const [table] = await store.rows<{ uuid: string }>(
    "SELECT uuid FROM system.tables WHERE database = currentDatabase() AND name = 'schema_migrations'",
  );
  if (table) return table.uuid;
  await store.run(`
    CREATE TABLE IF NOT EXISTS schema_migrations (
      version UInt32, name String, applied_at DateTime('UTC') DEFAULT now()
    ) ENGINE = MergeTree ORDER BY version`);
  return ensureStoreId(store);
}

/** A long-term support release. docker-compose.yml and the tests use it. */
export const OLDEST_CLICKHOUSE = '25.8';

export async function requireSupportedEngine(store: Store): Promise<void> {
  const version = await store.engineVersion();
  if (version.localeCompare(OLDEST_CLICKHOUSE, 'en', { numeric: true }) >= 0) return;
  throw new FatalError(
    `CLICKHOUSE_URL leads to ClickHouse ${version}, and Afterthought needs ${OLDEST_CLICKHOUSE} or later.`,
  );
}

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

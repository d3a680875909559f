import { readdirSync, readFileSync } from 'node:fs';
import { FatalError } from '../runtime/errors.js';
import { requireSupportedEngine } from './engine-version.js';
import type { Store } from './store.js';

const FOLDER = new URL('../../schemas/clickhouse/', import.meta.url);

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

import { readdirSync, readFileSync } from 'node:fs';
import { FatalError } from '../runtime/errors.js';
import type { Store } from './store.js';

const FOLDER = new URL('../../schemas/clickhouse/', import.meta.url);

export interface Migrated {
  version: number;
  applied: string[];
  /** A unique id for this store. It changes if the store is deleted and recreated. */
  storeId: string;
}

/**
 * Applies pending migrations. No lock is needed, because every statement is idempotent and a migration is
 * only recorded after its last statement.
 */
export async function migrate(store: Store): Promise<Migrated> {
  const files = readdirSync(FOLDER).sort();
  const version = parseInt(files.at(-1) ?? '0', 10);
  await store.createDatabase();
  const storeId = await ensureStoreId(store);

  const done = await store.rows<{ version: number }>('SELECT DISTINCT version FROM schema_migrations');
  const stored = Math.max(0, ...done.map((row) => row.version));
  if (stored > version) {
    throw new FatalError(
      `The store has schema version ${stored}, from a newer Afterthought. This one knows ${version}: upgrade it.`,
    );
  }
  const applied = files.filter((name) => parseInt(name, 10) > stored);
  for (const name of applied) {
    const statements = readFileSync(new URL(name, FOLDER), 'utf8').split(/;\s*$/m);
    for (const statement of statements) if (statement.trim()) await store.run(statement);
    await store.insert('schema_migrations', [{ version: parseInt(name, 10), name }]);
  }
  return { version, applied, storeId };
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

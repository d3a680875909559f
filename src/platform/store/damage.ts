// When ClickHouse cannot read a part of a table, it sets the part aside and goes on without its rows, in silence.
import { RefusedError } from '../runtime/errors.js';
import { readQuery } from './sql.js';
import type { Store } from './store.js';
import { ALL_TABLES } from './tables.js';

const REBUILD_ALL_WEEKS = readQuery('platform/store/rebuild-all-weeks');

/** The tables that hold what Record was given. Its other tables are derived from reflection_rows. */
const ORIGINALS = ['reflection_rows', 'feedback_rows'];

interface DamagedPart {
  table: string;
  part: string;
  modified_at: string;
  is_noted: boolean;
}

async function damagedParts(store: Store): Promise<DamagedPart[]> {
  try {
    const parts = await store.rows<DamagedPart>(
      `SELECT table, name AS part, modification_time AS modified_at,
         toBool((table, part, toUInt32(modified_at)) IN (SELECT table, part, toUInt32(modified_at) FROM damaged_parts)) AS is_noted
       FROM system.detached_parts WHERE database = currentDatabase() AND reason LIKE 'broken%'`,
    );
    return parts.filter(({ table }) => ALL_TABLES.some(({ name }) => name === table));
  } catch (error) {
    // A user whose grants were set up for an earlier release may not read the system table.
    if (error instanceof RefusedError && error.message.includes('ACCESS_DENIED')) return [];
    throw error;
  }
}

/**
 * Derives again what newly damaged parts held, and notes them. That makes Record read its topics again from the
 * start. Returns the names of the tables that had such a part.
 */
export async function repairDamage(store: Store): Promise<string[]> {
  const parts = (await damagedParts(store)).filter(({ is_noted }) => !is_noted);
  if (parts.length === 0) return [];
  const tables = [...new Set(parts.map(({ table }) => table))];
  if (
    ALL_TABLES.some(
      ({ name, writer }) => writer === 'record' && tables.includes(name) && !ORIGINALS.includes(name),
    )
  ) {
    // A row that is inserted again replaces itself, and passes through every materialized view on its way.
    await store.run(
      `INSERT INTO reflection_rows SELECT * FROM reflection_rows FINAL
       WHERE lower(hex(SHA256(user_id))) NOT IN (SELECT user_hash FROM erasures)
       SETTINGS max_threads = 1, min_insert_block_size_bytes = 16000000`,
    );
  }
  await store.run(REBUILD_ALL_WEEKS);
  await store.insert(
    'damaged_parts',
    parts.map(({ table, part, modified_at }) => ({ table, part, modified_at })),
  );
  return tables;
}

/** No statement can erase text from a part that is set aside, so the whole part has to go. */
export async function dropDamagedParts(store: Store): Promise<void> {
  await repairDamage(store);
  for (const { table, part } of await damagedParts(store))
    await store.run(
      `ALTER TABLE ${table} DROP DETACHED PART {part:String} SETTINGS allow_drop_detached = 1`,
      { part },
    );
}

/** How many damaged parts the store has ever found. */
export async function damageCount(store: Store): Promise<number> {
  return (await store.row<{ parts: number }>('SELECT count() AS parts FROM damaged_parts FINAL')).parts;
}

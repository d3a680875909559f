import { expect, it } from 'vitest';
import { ALL_TABLES } from '../../src/platform/store/tables.js';
import { migratedStore } from '../support/store.js';

it('store/tables.ts lists every table, with the column that names a user and a time column that exists', async () => {
  const { store } = await migratedStore();
  const tables = await store.rows(`
    SELECT table, groupArray(name) AS columns FROM system.columns
    WHERE database = currentDatabase()
      AND table IN (SELECT name FROM system.tables WHERE database = currentDatabase() AND engine NOT LIKE '%View')
    GROUP BY table`);
  expect(ALL_TABLES.map(({ name }) => name).sort()).toEqual(tables.map(({ table }) => table).sort());
  for (const { name, user, time } of ALL_TABLES) {
    const { columns } = tables.find(({ table }) => table === name);
    expect(columns, name).toEqual(expect.arrayContaining([user?.column, time].filter(Boolean)));
    if (columns.includes('user_id')) expect(user?.column, name).toBe('user_id');
  }
});

it('every table syncs an insert to disk before it confirms it', async () => {
  const { store } = await migratedStore();
  const synced = await store.rows(`
    SELECT name FROM system.tables WHERE database = currentDatabase()
      AND engine_full LIKE '%fsync_after_insert = 1%' AND engine_full LIKE '%fsync_part_directory = 1%'`);
  expect(synced).toHaveLength(ALL_TABLES.length);
});

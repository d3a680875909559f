import { ALL_TABLES } from '../../src/platform/store/tables.js';

/** The rows that ClickHouse reads during `work`. The count covers the whole engine, so merges are finished first. */
export async function rowsRead(store, work) {
  const parted = await store.rows(
    `SELECT DISTINCT table FROM system.parts WHERE database = currentDatabase() AND active
     GROUP BY table, partition HAVING count() > 1`,
  );
  for (const { name } of ALL_TABLES)
    if (parted.some(({ table }) => table === name)) await store.run(`OPTIMIZE TABLE ${name} FINAL`);
  const selected = async () =>
    (await store.rows("SELECT sum(value) AS count FROM system.events WHERE event = 'SelectedRows'"))[0].count;
  const before = await selected();
  await work();
  return (await selected()) - before;
}

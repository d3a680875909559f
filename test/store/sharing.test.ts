import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { createLog } from '../../src/platform/runtime/log.js';
import { pendingMigrations, requireCurrentSchema } from '../../src/platform/store/migrations.js';
import { Store } from '../../src/platform/store/store.js';
import { pinWeekTimezone } from '../../src/platform/store/week-timezone.js';
import { scratchFolder } from '../support/scratch.js';

const ENDLESS = 'SELECT count() FROM system.numbers WHERE sleep(0.05) = 0';
const dataDir = scratchFolder();
const stores = [];

function open(serve) {
  stores.push(new Store({ dataDir, database: 'shared' }, { serve, log: createLog('silent') }));
  return stores.at(-1);
}
const sql = (store, query) => store.raw(query, { format: 'TSV', readonly: true }, text);
const failureOf = (work) => work.catch((error) => error.message);

// The service holds the engine, so each store that is opened after it goes through its socket, as a command does.
let service;
beforeAll(async () => {
  service = open(true);
  await service.createDatabase();
});
afterAll(() => Promise.all(stores.map((store) => store.close())));

const endlessQueries = async () =>
  (
    await service.rows(
      `SELECT 1 FROM system.processes WHERE query LIKE '%system.numbers%' AND query NOT LIKE '%processes%'`,
    )
  ).length;

describe('an embedded store that a service holds', () => {
  it('is created by any command, but once it is in use only its holder migrates it', async () => {
    const command = open(false);
    await requireCurrentSchema(command);
    await pinWeekTimezone(service, 'UTC');
    await requireCurrentSchema(command);

    await service.mutate('schema_migrations', 'DELETE', 'version = 4');
    await expect(requireCurrentSchema(command)).rejects.toThrow(
      /lacks 0004_alerts.sql.*afterthought migrate/,
    );
    expect(await pendingMigrations(service)).toEqual(['0004_alerts.sql']);
    await requireCurrentSchema(service);
    expect(await pendingMigrations(service)).toEqual([]);
  });

  it("works on during users' slow queries, and cancels each one when its client goes", async () => {
    const users = [1, 2, 3, 4, 5].map(() => open(false));
    const ended = users.map((user) => failureOf(sql(user, ENDLESS)));
    await expect.poll(endlessQueries).toBe(1);
    await service.insert('week_changes', [{ week_start: '2026-03-02', marks: 1 }]);
    expect(await open(false).rows('SELECT marks FROM week_changes')).toEqual([{ marks: 1 }]);
    expect(await endlessQueries()).toBe(1);

    await Promise.all([...users.map((user) => user.close()), ...ended]);
    expect(await sql(open(false), 'SELECT 1')).toBe('1\n');
    expect(await endlessQueries()).toBe(0);
  });

  it("limits the memory and the result of a user's query, unless the query raises the limit", async () => {
    const user = open(false);
    await expect(sql(user, 'SELECT range(400000000 + number) FROM numbers(1)')).rejects.toThrow(
      /MEMORY_LIMIT_EXCEEDED.*1\.00 GiB/,
    );
    const wide = "SELECT repeat('x', 1000000 - number) FROM numbers(300)";
    await expect(sql(user, wide)).rejects.toThrow('TOO_MANY_ROWS_OR_BYTES');
    expect(await sql(user, "SELECT getSetting('max_result_bytes') SETTINGS max_result_bytes = 0")).toBe(
      '0\n',
    );
  });

  it('works on during slow queries for HTTP requests, and ends every query before it has closed', async () => {
    const ended = [1, 2, 3, 4, 5].map(() => failureOf(service.forClients().rows(ENDLESS)));
    ended.push(failureOf(service.run(`${ENDLESS} AND {week:UInt8}`, { week: 1 })));
    await expect.poll(endlessQueries).toBe(2);
    await service.close();
    for (const failure of await Promise.all(ended))
      expect(failure).toMatch(/QUERY_WAS_CANCELLED|has been closed/);
    await expect(service.ping()).rejects.toThrow('has been closed');
  });
});

import { text } from 'node:stream/consumers';
import { expect, it } from 'vitest';
import { userHash } from '../../src/contract/ids.js';
import { erase } from '../../src/pipeline/erasure/forget.js';
import { weekStates } from '../../src/pipeline/figures/refresh.js';
import { readWeekly } from '../../src/pipeline/figures/weekly.js';
import { findReflections } from '../../src/pipeline/record/look-ups.js';
import { RefusedError } from '../../src/platform/runtime/errors.js';
import { migrate } from '../../src/platform/store/migrations.js';
import { ALL_TABLES } from '../../src/platform/store/tables.js';
import { pinWeekTimezone } from '../../src/platform/store/week-timezone.js';
import { event, events } from '../support/conversations.js';
import { remembering } from '../support/learning.js';
import { emptyStore, failedResultOf, migratedStore, resultOf } from '../support/store.js';

/** One suite for both ways to ClickHouse. */
export function storeBehaviour(url) {
  it('gives back every field as it was stored', async () => {
    const { store, record } = await migratedStore({ url: url() });
    const event_id = "quote' back\\slash \\n tab\t line\n nul\0 😀 {x:String}";
    const results = [
      await resultOf(
        event(2, {
          event_id,
          output_text: 'NUL \0, a lone \ud83d and ; DROP TABLE x',
          history: [{ role: 'user', content: '你好' }],
          context: { a: [1, { b: null }] },
        }),
        { helpfulness: 0.1 + 0.2 },
      ),
      await resultOf(event(2, { event_id, reflect: false, app: 'other' })),
    ];
    await record(results);
    expect(await findReflections(store, { eventId: event_id })).toEqual(
      results.map((result) => ({ ...result, week_start: '2026-03-02' })),
    );
  });

  it('prefers completed to failed to skipped, and then the earliest, in any order of arrival', async () => {
    const at = (second) => ({ reflected_at: `2026-03-04T12:00:0${second}.000Z` });
    const ranked = [
      await resultOf(event(1), at(3)),
      await resultOf(event(1), at(4)),
      await failedResultOf(event(1), at(2)),
      await resultOf(event(1, { reflect: false }), at(1)),
    ];
    const { store, record } = await migratedStore({ url: url() });
    const cases = [
      [0, 1, 2, 3],
      [3, 2, 1, 0],
      [2, 3],
      [3, 2],
    ];
    for (const [n, order] of cases.entries())
      for (const rank of order) await record([{ ...ranked[rank], event_id: `case${n}` }]);
    expect(await store.rows('SELECT reflected_at FROM reflections ORDER BY event_id')).toEqual([
      at(3),
      at(3),
      at(2),
      at(2),
    ]);
  });

  it('counts once the copies that state no time, in one batch or months apart', async () => {
    const { store, record } = await migratedStore({ url: url() });
    const first = await Promise.all(
      events(600, (n) => ({ event_id: `${'\\"'.repeat(40)}${n}`, occurred_at: null })).map((one) =>
        resultOf(one, { occurred_at: '2026-01-31T23:00:00.000Z' }),
      ),
    );
    const later = (occurred_at) => first.map((result) => ({ ...result, occurred_at }));
    await record([...first, ...later('2026-02-03T00:00:00.000Z')]);
    await record(later('2026-04-01T00:00:00.000Z'));
    expect(await store.rows('SELECT week_start, count() AS n FROM reflections GROUP BY week_start')).toEqual([
      { week_start: '2026-01-26', n: 600 },
    ]);
  });

  it('reads a score that is missing from a map as null', async () => {
    const { store, record } = await migratedStore({ url: url() });
    await record([await resultOf(event(1))]);
    expect(
      await store.rows(
        "SELECT principle_scores['wisdom'] AS a, criteria_scores['none'] AS b FROM reflections",
      ),
    ).toEqual([{ a: null, b: null }]);
  });

  it('refuses a misspelled column, and keeps the row out of the message', async () => {
    const { store } = await migratedStore({ url: url() });
    await expect(store.insert('week_changes', [{ week_strat: '2026-03-02' }])).rejects.toThrow('week_strat');
    const failure = await store.insert('week_changes', [{ marks: 'private words' }]).catch((error) => error);
    expect(failure.message).toMatch(/^ClickHouse/);
    expect(failure.message).not.toContain('private words');
  });

  it('keeps every repeated insert in tables that drop repeats, as replicated ones do', async () => {
    const { store, record, aggregate } = await migratedStore({ url: url() });
    for (const { name } of ALL_TABLES)
      await store.run(`ALTER TABLE ${name} MODIFY SETTING non_replicated_deduplication_window = 1000`);
    const first = await remembering('Be brief.');
    for (const result of [first, await resultOf(event(1))]) {
      await record([result]);
      await aggregate();
    }
    expect(await readWeekly(store)).toMatchObject([{ completed: 2 }]);

    // Only the table behind the materialized view loses its row, so only the view can put it back.
    await store.mutate('memory_rows', 'DELETE', 'true');
    await record([first]);
    expect(await store.rows('SELECT summary FROM memory_rows')).toEqual([{ summary: 'Be brief.' }]);

    const fourEqualBlocks = `INSERT INTO week_changes (week_start, marks) SELECT '2026-03-02', 1 FROM numbers_mt(4) ORDER BY ALL
      SETTINGS max_block_size = 1, min_insert_block_size_rows = 1, max_insert_threads = 2`;
    for (let round = 0; round < 2; round++) {
      await store.run(fourEqualBlocks);
      await store.raw(fourEqualBlocks, { format: 'TSV', readonly: false }, text);
    }
    expect(await weekStates(store)).toMatchObject([{ revision: 3 + 16 }]);
  });

  it("gives a user's SQL the same rows from the views with joins, and erases a user from them", async () => {
    const { store, record } = await migratedStore({ url: url() });
    await record([await remembering('Be brief.')]);
    const query = `SELECT summary, confidence, length(insight_id) FROM insights
      UNION ALL SELECT ifNull(meta_tone_feedback, 'none'), confidence, 0 FROM reflections_with_feedback`;
    const lines = async () =>
      (await store.raw(query, { format: 'TSV', readonly: true }, text)).split('\n').filter(Boolean).sort();
    expect(await lines()).toEqual(['Be brief.\t0.8\t32', 'none\t0.8\t0']);
    expect(await erase(store, userHash('u1'))).toBe(1);
    expect(await lines()).toEqual([]);
  });

  it('takes a parameter that is too large for a URL, in every kind of statement', async () => {
    const { store } = await migratedStore({ url: url() });
    const large = { job: "line\r\n'é\\".repeat(5000) };
    await store.run('INSERT INTO job_runs SELECT {job:String}, now64(3)', large);
    expect(await store.rows('SELECT job FROM job_runs WHERE job = {job:String}', large)).toEqual([large]);
    await store.mutate('job_runs', 'DELETE', 'job = {job:String}', large);
    expect(await store.rows('SELECT job FROM job_runs')).toEqual([]);
  });

  it.each([
    ['SYNTAX_ERROR', 'SELECT FROM WHERE ('],
    ['UNKNOWN_IDENTIFIER', 'SELECT nonsense'],
    ['MEMORY_LIMIT_EXCEEDED', 'SELECT groupArray(number) FROM numbers(1e8) SETTINGS max_memory_usage = 1e7'],
  ])('reports %s as a refusal, not as an outage', async (type, query) => {
    const store = emptyStore({ url: url() });
    await store.createDatabase();
    const failure = await store.rows(query).catch((error) => error);
    expect(failure).toBeInstanceOf(RefusedError);
    expect(failure.message).toContain(`ClickHouse (${type})`);
  });

  it('applies a missing migration that is numbered below the highest one', async () => {
    const { store } = await migratedStore({ url: url() });
    await store.run('DROP VIEW daily_metrics');
    await store.mutate('schema_migrations', 'DELETE', 'version = 2');
    expect((await migrate(store)).applied).toEqual(['0002_weekly_metrics.sql']);
    expect(await store.rows('SELECT * FROM daily_metrics')).toEqual([]);
  });

  it('can be migrated by several at once, who agree on its identity', async () => {
    const stores = [1, 2, 3].map(() => emptyStore({ url: url(), database: 'raced' }));
    const outcomes = await Promise.all(stores.map(migrate));
    expect(new Set(outcomes.map(({ storeId }) => storeId)).size).toBe(1);
    expect(await migrate(stores[0])).toEqual({ ...outcomes[0], applied: [] });
    expect((await migrate(emptyStore({ url: url() }))).storeId).not.toBe(outcomes[0].storeId);
  });

  it('is migrated although another process drops a table that a migration is about to read', async () => {
    const store = emptyStore({ url: url() });
    const run = store.run.bind(store);
    let drops = 0;
    store.run = async (statement, parameters) => {
      if (statement.includes('INSERT INTO alert_endings') && drops++ === 0)
        await run('DROP TABLE alert_recoveries');
      return run(statement, parameters);
    };
    expect((await migrate(store)).applied).toContain('0015_incident_endings.sql');
    expect(drops).toBe(2);
  });

  it('finishes migrations that were run but not recorded', async () => {
    const { store, record } = await migratedStore({ url: url() });
    await record([await resultOf(event(1))]);
    await store.run('TRUNCATE TABLE schema_migrations');
    expect((await migrate(store)).applied).toContain('0001_reflections.sql');
    expect(await store.rows('SELECT event_id FROM reflections')).toEqual([{ event_id: 'e1' }]);
  });

  it('is refused when it comes from a newer version', async () => {
    const { store } = await migratedStore({ url: url() });
    await store.insert('schema_migrations', [{ version: 999, name: 'later' }]);
    await expect(migrate(store)).rejects.toThrow(/schema version 999, from a newer/);
  });

  it('refuses a second week time zone', async () => {
    const { store } = await migratedStore({ url: url(), zone: 'Europe/Berlin' });
    await pinWeekTimezone(store, 'Europe/Berlin');
    await expect(pinWeekTimezone(store, 'UTC')).rejects.toThrow(/WEEK_TIMEZONE is UTC.*Europe\/Berlin/);
  });
}

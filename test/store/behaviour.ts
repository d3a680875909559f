import { expect, it } from 'vitest';
import { findReflections } from '../../src/record/look-ups.js';
import { migrate } from '../../src/store/migrations.js';
import { pinWeekTimezone } from '../../src/store/week-timezone.js';
import { event, events } from '../support/conversations.js';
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

  it('can be migrated by several at once, who agree on its identity', async () => {
    const stores = [1, 2, 3].map(() => emptyStore({ url: url(), database: 'raced' }));
    const outcomes = await Promise.all(stores.map(migrate));
    expect(new Set(outcomes.map(({ storeId }) => storeId)).size).toBe(1);
    expect(await migrate(stores[0])).toEqual({ ...outcomes[0], applied: [] });
    expect((await migrate(emptyStore({ url: url() }))).storeId).not.toBe(outcomes[0].storeId);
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

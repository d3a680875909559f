import { describe, expect, it } from 'vitest';
import { NO_TEXT } from '../../src/contract/result.js';
import { expire, retentionJob } from '../../src/pipeline/erasure/retention.js';
import { weekStates } from '../../src/pipeline/figures/refresh.js';
import { readWeekly } from '../../src/pipeline/figures/weekly.js';
import { Watermark } from '../../src/pipeline/watermark.js';
import { parseSettings } from '../../src/platform/settings/settings.js';
import { event } from '../support/conversations.js';
import { migratedStore, resultOf } from '../support/store.js';

const MINUTE = 60_000;
const DAY = 86_400_000;
const WEEK = '2026-03-02';
const settings = parseSettings({ RETAIN_ROWS_DAYS: '1' });

/** Stands for Kafka. `state` says how far behind the groups are. */
function clusterIn(state) {
  return {
    lag: async () => state.lag,
    partitionCount: async () => 1,
    offsetRanges: async () => new Map([[0, { low: state.low ?? 0, high: 10 }]]),
  };
}

describe('retention', () => {
  it("removes the judge's text from a result that was too large to keep its conversation", async () => {
    const { store, calendar, record } = await migratedStore();
    const judgesText = {
      reasoning: 'PRIVATE',
      self_assessment: { attempted: 'PRIVATE', alignment: '', improvement: '' },
    };
    await record([await resultOf(event(0), { ...NO_TEXT, ...judgesText })]);
    const later = Date.parse(WEEK) + 20 * DAY;
    expect(await expire(store, calendar, { textDays: 10 }, later)).toBe(true);
    expect(JSON.stringify(await store.rows('SELECT * FROM reflections'))).not.toContain('PRIVATE');
    expect(await expire(store, calendar, { textDays: 10 }, later)).toBe(false);
  });

  it('rewrites text once a day, however often it runs', async () => {
    const { store, calendar, record } = await migratedStore();
    const start = Date.parse(WEEK);
    await record(
      await Promise.all([-1, 1, 6].map((n) => resultOf(event(n + 1, { occurred_at: start + n * MINUTE })))),
    );
    const rewrote = [];
    for (const later of [0, 5 * MINUTE, 10 * MINUTE, DAY])
      rewrote.push(await expire(store, calendar, { textDays: 10 }, start + 10 * DAY + later));
    expect(rewrote).toEqual([true, false, false, true]);
    expect(await store.rows('SELECT 1 FROM reflections WHERE input_text IS NOT NULL')).toEqual([]);
  });

  it('freezes an imported week only after a quiet day, and after what was in Kafka has arrived', async () => {
    const { store, record, aggregate } = await migratedStore();
    const kafka = { lag: 0 };
    const job = retentionJob({
      settings,
      cluster: clusterIn(kafka),
      store: async () => ({ store }),
    });
    const frozen = async () => {
      await job.run();
      return (await weekStates(store))[0].frozen;
    };
    const arrive = async (n) => {
      await record([await resultOf(event(n, { occurred_at: Date.parse(WEEK) + n * DAY }))]);
      await aggregate([WEEK]);
    };
    const aDayPasses = async () => {
      await store.run('CREATE OR REPLACE TABLE earlier ENGINE = Memory AS SELECT * FROM weekly_rows FINAL');
      await store.run('TRUNCATE TABLE weekly_rows');
      await store.run(
        'INSERT INTO weekly_rows SELECT * REPLACE (computed_at - INTERVAL 25 HOUR AS computed_at) FROM earlier',
      );
    };

    await arrive(0);
    expect(await frozen(), 'while a file is being imported').toBe(false);
    await aDayPasses();
    expect(await frozen(), 'while a rebuild has not reached a partition').toBe(false);
    await store.insert('read_positions', [{ topic: 'ai.reflections', partition: 0, offset: 10 }]);
    kafka.lag = 1;
    expect(await frozen(), 'while events wait in Kafka').toBe(false);
    await arrive(1);
    kafka.lag = 0;
    expect(await frozen(), 'when those events have just arrived').toBe(false);
    await aDayPasses();
    expect(await frozen()).toBe(true);
    expect(await readWeekly(store)).toMatchObject([{ completed: 2 }]);
    expect(await store.rows('SELECT 1 FROM reflections')).toEqual([]);
  });

  it("does not wait for a previous store's offset on a partition whose records have expired", async () => {
    const cluster = clusterIn({ lag: 0, low: 10 });
    expect(await new Watermark({ settings, cluster }, (await migratedStore()).store).passed()).toBe(true);
  });
});

import { describe, expect, it } from 'vitest';
import { weeklyKey } from '../../src/contract/weekly-metrics.js';
import { weeksDue, weekStates } from '../../src/pipeline/figures/refresh.js';
import { rowsToPublish } from '../../src/pipeline/figures/weekly-topic.js';
import { readPublishable, readWeekly } from '../../src/pipeline/figures/weekly.js';
import { SeededRandom } from '../../src/platform/statistics/seeded-random.js';
import { event } from '../support/conversations.js';
import { mondayOf, recount } from '../support/recount.js';
import { failedResultOf, migratedStore, resultOf } from '../support/store.js';

const HOUR = 3_600_000;

describe('weekly figures', () => {
  it.each([
    ['UTC', '2025-12-20'],
    ['Europe/Berlin', '2026-03-20'],
    ['America/New_York', '2025-10-25'],
    ['Pacific/Kiritimati', '2025-12-20'],
    ['Pacific/Pago_Pago', '2025-12-20'],
  ])('match a recount in %s from %s, with re-sent, late and out-of-order results', async (zone, from) => {
    const { store, record, aggregate } = await migratedStore({ zone });
    const chance = new SeededRandom('weeks');
    const random = () => chance.fraction();
    const results = [];
    for (let n = 0; n < 21 * 24; n++) {
      // On each hour and a millisecond before it, so that every week's edge is met from both sides.
      for (const early of [0, 1]) {
        const one = event(2 * n + early, {
          occurred_at: Date.parse(from) + n * HOUR - early,
          reflect: random() > 0.05,
          model: `m${n % 2}`,
        });
        const scores = one.reflect && {
          helpfulness: random(),
          clarity: random(),
          confidence: 0.8 + random() / 1000,
        };
        results.push(await (random() < 0.05 ? failedResultOf(one) : resultOf(one, scores)));
      }
    }
    const rejudged = results
      .filter((result) => result.helpfulness !== null && random() < 0.3)
      .map((result) => ({ ...result, helpfulness: 0, reflected_at: '2099-01-01T00:00:00.000Z' }));
    const arrivals = [...results, ...results.slice(100, 300), ...rejudged]
      .map((result) => [random(), result])
      .sort(([a], [b]) => a - b)
      .map(([, result]) => result);
    for (let at = 0; at < arrivals.length; at += 800) {
      await record(arrivals.slice(at, at + 800));
      await aggregate();
    }
    expect(await readWeekly(store)).toMatchObject(recount(results, zone));
    const ofModel = (rows) => rows.filter((row) => row.model === 'm1');
    expect(ofModel(await readWeekly(store, { by: 'model' }))).toMatchObject(recount(ofModel(results), zone));
  });

  it('are null, not 0, in a week with no completed reflection', async () => {
    const { store, record, aggregate } = await migratedStore();
    await record([await resultOf(event(1, { reflect: false })), await failedResultOf(event(2))]);
    await aggregate();
    const nulls = {
      mean_helpfulness: null,
      mean_clarity: null,
      mean_alignment: null,
      mean_confidence: null,
      confidence_variance: null,
    };
    expect(await readWeekly(store)).toMatchObject([{ completed: 0, failed: 1, skipped: 1, ...nulls }]);
  });

  it('never mix two judges', async () => {
    const { store, record, aggregate } = await migratedStore();
    await record([
      await resultOf(event(1), { judge: 'a', helpfulness: 0.2 }),
      await resultOf(event(1), { judge: 'b', helpfulness: 0.9 }),
    ]);
    await aggregate();
    expect(await readWeekly(store)).toMatchObject([
      { judge: 'a', mean_helpfulness: 0.2 },
      { judge: 'b', mean_helpfulness: 0.9 },
    ]);
  });

  it('are rewritten only where they changed', async () => {
    const { store, record, aggregate } = await migratedStore();
    const first = [
      await resultOf(event(1, { app: 'a' })),
      await resultOf(event(2, { app: 'b', reflect: false })),
    ];
    await record(first);
    await aggregate();
    const before = await readPublishable(store, mondayOf(event(1).occurred_at));
    await record(first);
    await aggregate();
    expect(await readPublishable(store, mondayOf(event(1).occurred_at))).toEqual(
      expect.arrayContaining(before),
    );

    await record([await resultOf(event(3, { app: 'a' }))]);
    await aggregate();
    const unchanged = (await readPublishable(store, mondayOf(event(1).occurred_at))).filter(
      (row) => row.computed_at === before[0].computed_at,
    );
    expect(unchanged.map((row) => row.key)).toEqual(['b']);
    expect(await weekStates(store)).toMatchObject([{ stale: false }]);
  });

  it('drop a model whose only event moved to another, and tell subscribers by a row of zeros', async () => {
    const { store, record, aggregate } = await migratedStore();
    await record([await failedResultOf(event(1, { model: 'old' }))]);
    await aggregate();
    await record([await resultOf(event(1, { model: 'new' }))]);
    await aggregate();
    expect(await readWeekly(store, { by: 'model' })).toMatchObject([{ model: 'new', completed: 1 }]);
    expect(
      (await readPublishable(store, mondayOf(event(1).occurred_at))).find((row) => row.key === 'old'),
    ).toMatchObject({
      completed: 0,
      failed: 0,
      skipped: 0,
    });
  });

  it('fall due when the grace has passed, counted from the local end of the week', async () => {
    const { store, calendar, record, aggregate } = await migratedStore({ zone: 'Europe/Berlin' });
    await record([await resultOf(event(1, { occurred_at: '2026-03-25T12:00:00Z' }))]);
    const due = Date.parse('2026-03-30T22:00:00Z');
    expect(weeksDue(await weekStates(store), calendar, 24, due - 1)).toEqual([]);
    expect(weeksDue(await weekStates(store), calendar, 24, due)).toEqual(['2026-03-23']);
    await aggregate(['2026-03-23']);
    expect(weeksDue(await weekStates(store), calendar, 24, due)).toEqual([]);
    expect(await readWeekly(store)).toMatchObject([{ closed: true }]);
  });
});

describe('the weekly topic', () => {
  const row = (scope, completed, computed_at) => ({
    week_start: '2026-03-02',
    judge: 'j',
    scope,
    key: '',
    completed,
    failed: 0,
    skipped: 0,
    computed_at,
  });
  const holding = (storeId, ...rows) =>
    new Map(
      rows.map((one) => [
        weeklyKey(one),
        { storeId, computedAt: one.computed_at, events: one.completed, erasures: 1 },
      ]),
    );
  const store = (storeId, erasures = 1) => ({ storeId, erasures });

  it('gets a row only if it is newer than the one it has', () => {
    const topic = holding('ours', row('overall', 5, '2'));
    expect(rowsToPublish([row('overall', 5, '2')], topic, store('ours'))).toEqual([]);
    expect(rowsToPublish([row('overall', 5, '3')], topic, store('ours'))).toHaveLength(1);
  });

  it('gets a lower count from the same store only after an erasure', () => {
    const topic = holding('ours', row('overall', 5, '2'));
    expect(rowsToPublish([row('overall', 4, '3')], topic, store('ours'))).toEqual([]);
    expect(rowsToPublish([row('overall', 4, '3')], topic, store('ours', 2))).toHaveLength(1);
  });

  it('does not get a week that a rebuilt store holds only in part', () => {
    const topic = holding('old', row('overall', 5, '2'));
    expect(rowsToPublish([row('overall', 4, '3'), row('app', 4, '3')], topic, store('new'))).toEqual([]);
    expect(rowsToPublish([row('overall', 5, '3'), row('app', 5, '3')], topic, store('new'))).toHaveLength(2);
  });
});

import { describe, expect, it } from 'vitest';
import { builtinJudge } from '../../src/judges/built-in/judge.js';
import { expire } from '../../src/pipeline/erasure/retention.js';
import { readWeekly, weeksWithoutTraffic } from '../../src/pipeline/figures/weekly.js';
import { SeededRandom } from '../../src/platform/statistics/seeded-random.js';
import { readOverview } from '../../src/queries/views/overview.js';
import { event } from '../support/conversations.js';
import { migratedStore, resultOf } from '../support/store.js';

const [WEEK_MS, START] = [7 * 86_400_000, Date.parse('2026-03-02')];

describe('days and weeks', () => {
  const sessions = async (count, from, changes) => {
    const base = await resultOf(event(0, { model: 'm1' }));
    return Array.from({ length: count }, (_, n) => ({
      ...base,
      event_id: `${from}-${n}`,
      occurred_at: new Date(from + n * 60_000).toISOString(),
      ...changes(n),
    }));
  };

  it('intervals count a session once, and days are cut in the zone of the weeks', async () => {
    const { store, record, aggregate } = await migratedStore({ zone: 'Asia/Tokyo' });
    const random = new SeededRandom('confidence');
    const results = await sessions(90, START + 14 * 3_600_000, (n) => ({
      session_id: `s${n % 7 && n % 12}`,
      helpfulness: 0.3 + (n % 12) / 30,
      confidence: random.fraction(),
    }));
    await record([...results, await resultOf(event(1, { reflect: false }))]);
    await aggregate();

    const average = (values) => values.reduce((sum, value) => sum + value) / values.length;
    function interval(values) {
      const totals = new Map();
      for (const [at, { session_id }] of results.entries())
        totals.set(session_id, (totals.get(session_id) ?? 0) + values[at] - average(values));
      // Student's t for 11 degrees of freedom.
      const margin =
        (2.201 * Math.sqrt((12 * average([...totals.values()].map((total) => total ** 2)) * 12) / 11)) / 90;
      return [-margin, margin].map((offset) => expect.closeTo(average(values) + offset, 4));
    }
    const confidences = results.map(({ confidence }) => confidence);
    const [row] = await readWeekly(store);
    expect([row.helpfulness_low, row.helpfulness_high]).toEqual(
      interval(results.map(({ helpfulness }) => helpfulness)),
    );
    expect([row.confidence_variance_low, row.confidence_variance_high]).toEqual(
      interval(confidences.map((value) => (value - average(confidences)) ** 2)),
    );
    expect(row).toMatchObject({ sessions: 12, coverage: expect.closeTo(90 / 91, 5) });
    expect(
      await store.rows('SELECT day, completed FROM daily_metrics WHERE completed > 0 ORDER BY day'),
    ).toEqual([
      { day: '2026-03-02', completed: 60 },
      { day: '2026-03-03', completed: 30 },
    ]);
    expect(await weeksWithoutTraffic(store, {}, '2026-03-23')).toEqual(['2026-03-09', '2026-03-16']);
  });

  it('an event dated in the future does not push the present out of view', async () => {
    const { store, calendar, record, aggregate } = await migratedStore();
    const now = Date.now();
    await record(
      await Promise.all(
        [-1, 0, 40].map((weeks, n) => resultOf(event(n, { occurred_at: now + weeks * WEEK_MS }))),
      ),
    );
    await aggregate();
    const [week, lastWeek] = [calendar.weekOf(now), calendar.weekOf(now - WEEK_MS)];
    const { trend } = await readOverview(
      store,
      { judge: builtinJudge.id, app: '', model: '' },
      'day',
      calendar,
    );
    expect(trend).toHaveLength(8);
    expect(await readWeekly(store, { weeks: 1 })).toMatchObject([{ week_start: week }]);
    expect(await readWeekly(store, { weeks: 1, to: lastWeek })).toMatchObject([{ week_start: lastWeek }]);
  });

  it('text and then rows expire, and the weekly figures outlive both, even if a late event comes', async () => {
    const { store, calendar, record, aggregate } = await migratedStore();
    const inWeek = (n, week) => resultOf(event(n, { output_text: '', occurred_at: START + week * WEEK_MS }));
    await record(await Promise.all([inWeek(0, 0), inWeek(1, 3), inWeek(2, 5)]));
    await aggregate(['2026-03-02', '2026-03-23']);
    const figures = await readWeekly(store);
    const sweep = () => expire(store, calendar, { textDays: 10, rowDays: 21 }, START + 5 * WEEK_MS);
    expect([await sweep(), await sweep()]).toEqual([true, false]);
    expect(
      await store.rows(
        'SELECT event_id, input_text IS NULL AS gone, self_assessment.attempted IS NULL AS too, concerns FROM reflections ORDER BY event_id',
      ),
    ).toEqual([
      { event_id: 'e1', gone: 1, too: 1, concerns: ['empty_reply'] },
      { event_id: 'e2', gone: 0, too: 0, concerns: ['empty_reply'] },
    ]);
    expect(await store.rows("SELECT event_id FROM memory_rows WHERE cue != ''")).toEqual([
      { event_id: 'e2' },
    ]);
    await record([await inWeek(3, 0)]);
    await aggregate();
    expect(await readWeekly(store)).toEqual(figures);
  });
});

import { describe, expect, it } from 'vitest';
import { raiseAlerts, readAlerts } from '../../src/alerts/alerts.js';
import { findDrop } from '../../src/alerts/cusum.js';
import { readWeekly, weeksWithoutTraffic } from '../../src/figures/weekly.js';
import { readOverview } from '../../src/http/overview.js';
import { expire } from '../../src/privacy/retention.js';
import { event } from '../support/conversations.js';
import { migratedStore, resultOf } from '../support/store.js';

const [WEEK_MS, START] = [7 * 86_400_000, Date.parse('2026-03-02')];

/** Seeded, and quick enough for tens of millions of draws. */
function seeded(seed) {
  let state = seed;
  const uniform = () => (state = (state * 48_271) % 2_147_483_647) / 2_147_483_647;
  const normal = () => Math.sqrt(-2 * Math.log(uniform())) * Math.cos(2 * Math.PI * uniform());
  return { uniform, normal };
}

describe('the regression test, by simulation', () => {
  const { uniform, normal } = seeded(20_260_302);
  const normalScore = () => 0.7 + 0.2 * normal();
  const mostlyFine = () => (uniform() < 0.05 ? 0 : 0.75 + 0.05 * normal());
  /** As the store keeps it: in at most 2,016 steps of five minutes. */
  function week(sessions, score) {
    const steps = [];
    for (let at = 0; at < sessions; at++) {
      const [value, step] = [
        score(at),
        (steps[Math.floor((at * Math.min(sessions, 2016)) / sessions)] ??= [at, 0, 0, 0]),
      ];
      step[1] += 1;
      step[2] += value;
      step[3] += value ** 2;
    }
    return steps;
  }
  function share(label, runs, happens) {
    const rate = Array.from({ length: runs }, happens).filter(Boolean).length / runs;
    console.log(`simulation: ${label}: ${(100 * rate).toFixed(1)}% of ${runs}`);
    return rate;
  }
  const falseAlarm =
    (baseline, sessions, score, drift = 0) =>
    () => {
      const [before, after] = [drift * normal(), drift * normal()];
      return findDrop([week(baseline, () => score() + before), week(sessions, () => score() + after)]);
    };

  it.each([
    [1000, 1000, 1000],
    [1000, 10_000, 1000],
    [50_000, 50_000, 100],
  ])(
    'raises false alarms in at most 5% of weeks, and 15% under drift, with a baseline of %i and %i sessions a week',
    (baseline, sessions, runs) => {
      const label = `false alarms, baseline ${baseline}, week ${sessions}`;
      expect(share(label, runs, falseAlarm(baseline, sessions, normalScore))).toBeLessThanOrEqual(0.05);
      expect(share(`${label}, skewed`, runs, falseAlarm(baseline, sessions, mostlyFine))).toBeLessThanOrEqual(
        0.05,
      );
      const withDrift = share(
        `${label}, weekly drift`,
        runs,
        falseAlarm(baseline, sessions, normalScore, 0.01),
      );
      expect(withDrift).toBeLessThanOrEqual(0.15);
    },
  );

  it.each([300, 2000])(
    'finds 90% of drops of 0.05 within 1,000 sessions, whenever they begin, at %i sessions a week',
    (perWeek) => {
      const found = () => {
        const onset = Math.floor(uniform() * 2 * perWeek);
        const weeks = [week(1000, normalScore)];
        for (let from = 0; from < onset + 1000; from += perWeek) {
          weeks.push(
            week(
              Math.min(perWeek, onset + 1000 - from),
              (at) => normalScore() - (from + at >= onset ? 0.05 : 0),
            ).map(([at, ...rest]) => [from + at, ...rest]),
          );
        }
        return findDrop(weeks)?.noticedAt >= onset;
      };
      expect(share(`detection, week ${perWeek}`, 1000, found)).toBeGreaterThanOrEqual(0.9);
    },
  );
});

describe('in the store', () => {
  const sessions = async (count, from, changes) => {
    const base = await resultOf(event(0, { model: 'm1' }));
    return Array.from({ length: count }, (_, n) => ({
      ...base,
      event_id: `${from}-${n}`,
      occurred_at: new Date(from + n * 60_000).toISOString(),
      ...changes(n),
    }));
  };

  it('a regression is raised once, in an open week, with the concern that grew; one long bad session is none', async () => {
    const { store, record, aggregate } = await migratedStore();
    const raised = async (results) =>
      record(results)
        .then(() => aggregate())
        .then(() => raiseAlerts(store))
        .then(() => readAlerts(store));
    const usual = (n) => (n % 50 ? { helpfulness: 0.8 } : { helpfulness: 0, concerns: ['empty_reply'] });
    await record(await sessions(1200, START, usual));
    expect(
      await raised(await sessions(300, START + WEEK_MS, () => ({ helpfulness: 0, session_id: 'one' }))),
    ).toEqual([]);

    const worse = (n) => (n % 3 === 1 ? { helpfulness: 0.3, concerns: ['cut_off'] } : usual(n));
    const alerts = await raised(await sessions(400, START + WEEK_MS + 86_400_000, worse));
    expect(alerts.map(({ scope, key }) => `${scope} ${key}`).sort()).toEqual(['app default', 'model m1']);
    expect(alerts[0]).toMatchObject({
      baseline_sessions: 1200,
      baseline_mean: 0.784,
      text: expect.stringContaining('cut_off'),
    });
    expect(await raised(await sessions(1500, START + 2 * WEEK_MS, worse))).toEqual(alerts);
    expect(
      await raised(await sessions(400, START + 3 * WEEK_MS, () => ({ helpfulness: 0, judge: 'another' }))),
    ).toEqual(alerts);
  });

  it('intervals count a session once, and days are cut in the zone of the weeks', async () => {
    const { store, record, aggregate } = await migratedStore({ zone: 'Asia/Tokyo' });
    const { uniform } = seeded(5);
    const results = await sessions(90, START + 14 * 3_600_000, (n) => ({
      session_id: `s${n % 7 && n % 12}`,
      helpfulness: 0.3 + (n % 12) / 30,
      confidence: uniform(),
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
    const [day, week, lastWeek] = [
      new Date(now).toISOString().slice(0, 10),
      calendar.weekOf(now),
      calendar.weekOf(now - WEEK_MS),
    ];
    const { trend, worst } = await readOverview(store, { period: 'day' }, { day, week });
    expect([trend.length, worst.length]).toEqual([8, 3]);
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

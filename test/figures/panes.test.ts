import { describe, expect, it } from 'vitest';
import { userHash } from '../../src/contract/ids.js';
import { erase } from '../../src/pipeline/erasure/forget.js';
import { expire } from '../../src/pipeline/erasure/retention.js';
import { markWeeksChanged } from '../../src/pipeline/figures/changes.js';
import { describeLeftOutTags } from '../../src/pipeline/figures/dimensions.js';
import { refreshWeeks, weekStates } from '../../src/pipeline/figures/refresh.js';
import { readWeekly } from '../../src/pipeline/figures/weekly.js';
import { storeUnlessErased } from '../../src/pipeline/record/store-results.js';
import { SeededRandom } from '../../src/platform/statistics/seeded-random.js';
import { event } from '../support/conversations.js';
import { failedResultOf, migratedStore, resultOf } from '../support/store.js';
import { expectFiguresToMatchRecount } from './plain-recount.js';

const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];
const WEEK = '2026-03-02';
const COMPLETED = await resultOf(event(0));
const FAILED = await failedResultOf(event(0));
const SKIPPED = await resultOf(event(0, { reflect: false }));

const at = (n, time, changes = {}) => ({
  ...COMPLETED,
  event_id: `e${n}`,
  occurred_at: new Date(Date.parse(WEEK) + time).toISOString(),
  helpfulness: ((n * 37) % 100) / 100,
  ...changes,
});

/** Results around the start of a week, where many are on the edge of a pane, a day or the week. */
function traffic(seed, weekStart) {
  const random = new SeededRandom(seed);
  let made = 0;
  const time = () =>
    weekStart +
    random.pick([0, 0, -DAY, DAY, 2 * DAY]) +
    random.between(-12, 12) * 15 * MINUTE +
    random.pick([0, -1, 400_000]);
  return function draw(copyOf) {
    const base = random.pick([COMPLETED, COMPLETED, COMPLETED, COMPLETED, FAILED, SKIPPED]);
    const n = made++;
    const user_id = random.pick(['ann', 'bo', 'cy', 'di']);
    const scores = base === COMPLETED && {
      helpfulness: random.fraction(),
      clarity: random.fraction(),
      alignment_score: random.fraction(),
      confidence: random.fraction(),
      criteria_scores: random.pick([
        {},
        { tone: random.fraction() },
        { sizing: random.fraction(), tone: null },
      ]),
    };
    const result = {
      ...base,
      ...scores,
      event_id: `e${n}`,
      judge: random.pick(['j1', 'j1', 'j1', 'j2']),
      app: random.pick(['shop', 'help"desk']),
      user_id,
      session_id: random.pick([null, 'bot', `s${random.between(0, 12)}`]),
      model: random.pick([null, 'm1', 'm2']),
      version: random.pick([null, 'v1', 'v1']),
      tags: random.pick([
        {},
        { plan: 'free', language: 'de' },
        { language: 'de', plan: 'free' },
        { language: '' },
      ]),
      cost_usd: random.pick([null, random.fraction() / 100]),
      occurred_at: new Date(time()).toISOString(),
      reflected_at: new Date(Date.parse('2027-01-01') + random.between(0, 1000) * 1000 + n).toISOString(),
    };
    if (!copyOf) return result;
    // A redrive or a second verdict. A careless producer may have changed anything but the id.
    const { event_id, app, judge, occurred_at, session_id } = copyOf;
    return {
      ...result,
      event_id,
      app,
      judge,
      user_id: copyOf.user_id,
      ...random.pick([{}, { occurred_at, session_id }]),
    };
  };
}

describe('figures from panes equal a plain recount', () => {
  it.each([
    ['UTC', '2026-01-05'],
    ['Asia/Kathmandu', '2026-03-02'],
    // The clocks change on the day before each of these three weeks, by an hour, by half an hour, and at midnight.
    ['Pacific/Chatham', '2026-04-06'],
    ['Australia/Lord_Howe', '2026-10-05'],
    ['America/Santiago', '2026-09-07'],
  ])('in %s, through late events, copies, redrives, erasures and long sessions', async (zone, week) => {
    const { store, calendar, aggregate } = await migratedStore({ zone });
    const seed = `${process.env.FAULT_SEED ?? ''}${zone}`;
    const [random, draw] = [new SeededRandom(seed), traffic(seed, calendar.startOf(week))];
    const sent = [];
    for (const size of [120, 3, 40, 1]) {
      const some = (count) => (sent.length > 0 ? Array.from({ length: count }, () => random.pick(sent)) : []);
      const batch = [...Array.from({ length: size }, () => draw()), ...some(2), ...some(size).map(draw)];
      await storeUnlessErased(store, calendar, batch);
      sent.push(...batch);
      if (size === 3) await store.run('OPTIMIZE TABLE score_rows FINAL');
      await (size === 40 && zone === 'UTC' ? erase(store, userHash('bo')) : aggregate());
      if (size < 40) await expectFiguresToMatchRecount(store, zone);
    }
  });

  it('when a tag gets more than 100 values in a week, which a notice names', async () => {
    const { store, record, aggregate } = await migratedStore();
    const order = (n) => at(n, n * HOUR, { session_id: `s${n % 9}`, tags: { order: `o${n}`, plan: 'free' } });
    await record(Array.from({ length: 100 }, (_, n) => order(n)));
    await aggregate();
    expect(await readWeekly(store, { by: 'tag', tag: 'order' })).toHaveLength(100);
    expect(await describeLeftOutTags(store, {})).toBeUndefined();
    await record([order(100), order(200)]);
    await aggregate();
    await expectFiguresToMatchRecount(store, 'UTC');
    expect(await readWeekly(store, { by: 'tag', tag: 'order' })).toMatchObject([
      { week_start: '2026-03-09' },
    ]);
    expect(await describeLeftOutTags(store, {})).toContain('order (app default)');
  });

  it('after more changes than one round takes', async () => {
    const { store, record, aggregate } = await migratedStore();
    await record([at(1, 0)]);
    await store.run(`INSERT INTO pending_changes (week_start, change_id, first_day)
      SELECT '${WEEK}', number, '${WEEK}' FROM numbers(2500)`);
    await record([at(2, DAY)]);
    await aggregate();
    expect(await readWeekly(store)).toMatchObject([{ completed: 2 }]);
    expect(await weekStates(store)).toMatchObject([{ stale: false }]);
  });
});

/** The store, with `intercept` called in place of each statement that writes. */
function intercepted(store, intercept) {
  return {
    rows: (...args) => store.rows(...args),
    row: (...args) => store.row(...args),
    run: (query, parameters) => intercept(query, (changed = query) => store.run(changed, parameters)),
    insert: (table, ...rest) => intercept(table, () => store.insert(table, ...rest)),
  };
}

describe('a refresh', () => {
  const bot = (n, time) => at(n, time, { session_id: n % 2 ? 'bot' : `s${n}` });
  const week = Array.from({ length: 12 }, (_, n) => bot(n, n * 9 * HOUR));

  it("computes only the new event's pane, and the later panes of its session", async () => {
    const { store, record, aggregate } = await migratedStore();
    const computed = async (result) => {
      await record([result]);
      await aggregate();
      const rows = await store.rows(
        'SELECT pane FROM panes FINAL WHERE revision = (SELECT sum(marks) FROM week_changes) ORDER BY pane',
      );
      return rows.map(({ pane }) => (pane * 15 * MINUTE - Date.parse(WEEK)) / HOUR);
    };
    await record(week);
    await aggregate();
    expect(await computed(bot(13, 120 * HOUR))).toEqual([120]);
    expect(await computed(bot(14, 9 * HOUR))).toEqual([9]);
    expect(await computed(bot(15, 80 * HOUR))).toEqual([80, 81, 99, 120]);
  });

  it.each([
    ['INSERT INTO panes', 'score_rows'],
    ['Adds up', 'panes'],
  ])('that is overtaken by another while it runs "%s" leaves the right figures', async (statement, table) => {
    const { store, record, aggregate } = await migratedStore();
    await record(week);
    let overtaken = 0;
    // The slow statement reads the table as it was before the other refresh, and writes after it.
    const slow = intercepted(store, async (query, run) => {
      if (!query.includes(statement) || overtaken++ > 0) return run();
      await store.run(`CREATE TABLE earlier AS ${table}`);
      await store.run(`INSERT INTO earlier SELECT * FROM ${table}`);
      await record([bot(13, 0)]);
      await aggregate([WEEK]);
      return run(query.replaceAll(`FROM ${table}`, 'FROM earlier'));
    });
    await refreshWeeks(slow, await weekStates(store), []);
    expect(overtaken).toBeGreaterThan(0);
    await expectFiguresToMatchRecount(store, 'UTC');
    expect(await store.rows('SELECT DISTINCT closed FROM daily_metrics')).toEqual([{ closed: true }]);
  });

  it.each([
    ['copies no scores', 0],
    ['still copies the scores that a repair has asked for', 1],
  ])('after a discovery of subjects computes every pane, and %s', async (_, repairs) => {
    const { store, record, aggregate } = await migratedStore();
    await record(week);
    await aggregate();
    await store.insert('week_changes', Array(repairs).fill({ week_start: WEEK, marks: 1 }));
    await markWeeksChanged(store, [WEEK]);
    let copies = 0;
    const counting = intercepted(
      store,
      (query, run) => ((copies += Number(query.includes('Copies'))), run()),
    );
    await refreshWeeks(counting, await weekStates(store), []);
    expect(Math.sign(copies)).toBe(repairs);
    expect(await store.rows('SELECT DISTINCT generation FROM panes FINAL')).toEqual([
      { generation: 1 + repairs },
    ]);
    await expectFiguresToMatchRecount(store, 'UTC');
  });

  it('of rows without scores or panes, as a release left them, can stop at any step and never shows part of a week', async () => {
    const { store, record } = await migratedStore();
    await record(
      week.map((result) => ({ ...result, tags: { plan: 'free' }, criteria_scores: { tone: 0.5 } })),
    );
    for (const table of ['score_rows', 'pending_changes', 'week_changes'])
      await store.run(`TRUNCATE ${table}`);
    await store.insert('week_changes', [{ week_start: WEEK, marks: 1 }]);
    let stops = 0;
    for (let states; (states = await weekStates(store))[0].stale; stops++) {
      let writes = 0;
      const failing = intercepted(store, (query, run) =>
        !query.includes('Copies') && ++writes > stops ? Promise.reject(new Error('killed')) : run(),
      );
      await refreshWeeks(failing, states, []).catch(({ message }) => expect(message).toBe('killed'));
      for (const { completed } of await readWeekly(store)) expect(completed).toBe(week.length);
    }
    expect(stops).toBeGreaterThan(3);
    await expectFiguresToMatchRecount(store, 'UTC');
  });
});

it("a frozen week keeps its users' figures, until a user is forgotten", async () => {
  const { store, calendar, record, aggregate } = await migratedStore();
  await record(['ann', 'ann', 'bo'].map((user_id, n) => at(n, n * DAY, { user_id, cost_usd: 0.25 })));
  await aggregate([WEEK]);
  const byUser = async () =>
    (await readWeekly(store, { by: 'user' })).map((row) => ({ ...row, computed_at: '' }));
  const before = await byUser();
  expect(before).toMatchObject([{ completed: 2, cost_usd: 0.5, closed: true }, { completed: 1 }]);
  await expire(store, calendar, { rowDays: 1 }, Date.parse(WEEK) + 30 * DAY);
  expect(await store.rows('SELECT 1 FROM reflections UNION ALL SELECT 1 FROM score_rows')).toEqual([]);
  expect(await byUser()).toEqual(before);
  await erase(store, userHash('bo'));
  expect(await byUser()).toEqual([before[0]]);
});

it('forgetting a user leaves none of the tag values that only they had', async () => {
  const { store, record, aggregate } = await migratedStore();
  await record(
    ['ann', 'bo'].map((user_id, n) => at(n, 0, { user_id, tags: { account: `account-of-${user_id}` } })),
  );
  await aggregate();
  await erase(store, userHash('bo'));
  for (const table of ['panes', 'weekly_rows', 'score_rows']) {
    const everything = JSON.stringify(await store.rows(`SELECT * FROM ${table}`));
    expect(everything, table).toContain('account-of-ann');
    expect(everything, table).not.toContain('account-of-bo');
  }
});

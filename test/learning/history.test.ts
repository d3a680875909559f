import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { userHash } from '../../src/contract/ids.js';
import { erase } from '../../src/pipeline/erasure/forget.js';
import { digestKeeper, readWithDigest, writeDigest } from '../../src/pipeline/learning/digest.js';
import { distill } from '../../src/pipeline/learning/distill.js';
import { metaReflect, newestItems } from '../../src/pipeline/learning/meta-reflection.js';
import { EVERY_APP, NO_CUT_OFF, WITH_VISIBLE_INSIGHTS } from '../../src/pipeline/learning/visibility.js';
import { withFirstTimes } from '../../src/pipeline/record/store-results.js';
import { SeededRandom } from '../../src/platform/statistics/seeded-random.js';
import { ROOT } from '../support/cli.js';
import { learningWith, remembering } from '../support/learning.js';
import { rowsRead } from '../support/rows-read.js';

const DAY_MS = 86_400_000;
const daysAgo = (days) => new Date(Date.now() - days * DAY_MS).toISOString();
const LESSONS = [
  'Check the delivery address before confirming an order.',
  'Check the delivery address before confirming any order.',
  'check the delivery address before confirming an order',
  'Quote the refund policy word for word.',
  'Give prices with their currency.',
];

const review = (learner, user, week = '2026-03-02') =>
  metaReflect(learner, {
    user,
    week,
    until: Date.now(),
    items: 5,
    kinds: ['lesson', 'fact', 'reflection'],
    publish: async () => {},
  });

const digestOf = (store) => readWithDigest(store, async ({ digest }) => digest);

/** What a user sees, worked out from the public views, which read every memory. */
const FROM_ALL_MEMORIES = `
  SELECT i.insight_id AS insight_id, support, round(confidence, 9) AS mean, tier, shared, own_at,
    if(shared OR ifNull(i.user_id = {user:String}, false), summary, own.text) AS wording
  FROM insights AS i
  LEFT JOIN (
    SELECT insight_id, argMax(summary, (occurred_at, event_id)) AS text, toNullable(max(occurred_at)) AS own_at
    FROM insight_sources WHERE user_id = {user:String} AND user_id != 'anonymous' GROUP BY insight_id
  ) AS own ON own.insight_id = i.insight_id
  WHERE shared OR own_at IS NOT NULL ORDER BY insight_id`;

async function expectSameAsViews(store, user) {
  const visible = await readWithDigest(store, (digest) =>
    store.rows(
      `${WITH_VISIBLE_INSIGHTS} SELECT insight_id, support, round(confidence, 9) AS mean, tier, shared, own_at, wording
       FROM visible_insights WHERE NOT expired AND (shared OR own_at IS NOT NULL) ORDER BY insight_id`,
      { ...digest, ...EVERY_APP, user, until: NO_CUT_OFF },
    ),
  );
  expect(visible).not.toEqual([]);
  expect(visible).toEqual(await store.rows(FROM_ALL_MEMORIES, { user }));
}

describe('the lesson digest', () => {
  it('gives the insights of the public views, through copies, second judges, merges, reviews and late events', async () => {
    const { store, learner, record, recalled } = await learningWith();
    const random = new SeededRandom('digest');
    async function rememberSome(count, days) {
      const results = [];
      for (let at = 0; at < count; at++) {
        const judged = () => ({
          kind: random.pick(['lesson', 'lesson', 'lesson', 'fact']),
          confidence: random.between(50, 99) / 100,
          reflected_at: daysAgo(random.fraction() * 45),
        });
        const fields = {
          user_id: random.pick(['u1', 'u2', 'u3', 'u4', 'anonymous']),
          app: random.pick(['default', 'default', 'shop']),
          occurred_at: daysAgo(days + random.fraction()),
          input_text: `Where is parcel number ${random.between(1, 3)}?`,
        };
        const first = await remembering(random.pick(LESSONS), { ...fields, ...judged() });
        const again = await remembering(random.pick(LESSONS), {
          ...fields,
          ...judged(),
          event_id: first.event_id,
        });
        results.push(first, ...random.pick([[], [first], [again], [{ ...again, judge: 'other' }]]));
      }
      await record(results);
    }

    await rememberSome(40, 5);
    await expectSameAsViews(store, 'u1');
    await review(learner, 'u1');
    await distill(learner, 30);
    await review(learner, 'u2', '2026-03-09');
    await rememberSome(10, 0);
    expect(await digestOf(store)).not.toBe('0');
    for (const user of ['u1', 'u2', 'stranger']) await expectSameAsViews(store, user);
    const withDigest = await recalled('Where is parcel number 2?', 'stranger');
    expect(withDigest).not.toEqual([]);
    await store.run('TRUNCATE TABLE lesson_digests');
    expect(await recalled('Where is parcel number 2?', 'stranger')).toEqual(withDigest);

    await writeDigest(store, Date.now());
    await rememberSome(5, 9);
    expect(await digestOf(store)).toBe('0');
    await expectSameAsViews(store, 'u3');
  });

  it('is deleted when a user is forgotten, and is written again within the hour', async () => {
    const { store, learner, remember } = await learningWith();
    await remember(...['u1', 'u2', 'leaver'].map((user_id) => remembering(LESSONS[0], { user_id })));
    const keepDigest = digestKeeper(store, learner.health);
    const users = async () =>
      (await store.rows('SELECT DISTINCT user_id FROM lesson_digest_rows ORDER BY user_id')).map(
        (row) => row.user_id,
      );
    await keepDigest(Date.now());
    expect(await users()).toEqual(['leaver', 'u1', 'u2']);
    await erase(store, userHash('leaver'));
    await keepDigest(Date.now());
    expect(await users()).toEqual([]);
    await keepDigest(Date.now() + 3_600_000);
    expect(await users()).toEqual(['u1', 'u2']);
    await expectSameAsViews(store, 'u1');
  });
});

it("a user's newest reflections are found behind many results that lost to an earlier one", async () => {
  const { store, remember } = await learningWith();
  const ofEvent = (event_id, user_id, days, judgedDaysAgo) =>
    remembering('Be brief.', {
      event_id,
      user_id,
      occurred_at: daysAgo(days),
      reflected_at: daysAgo(judgedDaysAgo),
    });
  const taken = Array.from({ length: 9 }, (_, at) => `taken-${at}`);
  const wanted = await ofEvent('own', 'u1', 9, 1);
  await remember(wanted, ...taken.map((id) => ofEvent(id, 'u1', 3, 1)));
  await remember(...taken.map((id) => ofEvent(id, 'u2', 3, 2)));
  const items = await newestItems(store, { user: 'u1', until: NO_CUT_OFF, items: 2 }, ['reflection']);
  expect(items.map(({ item_id }) => item_id)).toEqual([wanted.reflection_id]);
});

it('the rows read by a recall, a meta-reflection and a look-up of times stay flat when history grows tenfold', async () => {
  const { store, learner, record, recalled } = await learningWith();
  const recent = await remembering(LESSONS[0], {
    event_id: 'recent',
    occurred_at: daysAgo(0.5),
    input_text: 'Hello',
  });
  await record([recent]);
  /** Adds 500 events for each day. Each has a lesson or a private fact, and most users stay for one day. */
  const addDays = (from, to) =>
    store.run(`
      INSERT INTO reflection_rows
      SELECT r.* REPLACE (
        hex(sipHash64(n)) AS event_id, hex(sipHash64(n, 1)) AS reflection_id,
        if(n < 10, 'u1', concat('user-', toString(intDiv(n, 5)))) AS user_id,
        r.occurred_at - toIntervalDay(3 + intDiv(n, 500)) AS occurred_at,
        concat('Question ', toString(n)) AS input_text,
        (true, if(n % 4 = 0, 'fact', 'lesson'), r.memory.summary, 0.5, 'workspace', map()) AS memory)
      FROM (SELECT * FROM reflection_rows WHERE event_id = 'recent' LIMIT 1) AS r
      CROSS JOIN (SELECT number AS n FROM numbers(${from * 500}, ${(to - from) * 500})) AS series`);
  async function measure(week) {
    await writeDigest(store, Date.now());
    const recall = async () => expect(await recalled('delivery address', 'stranger')).toEqual([LESSONS[0]]);
    await recall();
    return {
      recall: await rowsRead(store, recall),
      metaReflection: await rowsRead(store, async () =>
        expect(await review(learner, 'u1', week)).toMatchObject({ summary: { items: 5 } }),
      ),
      times: await rowsRead(store, async () =>
        expect(
          await withFirstTimes(store, [
            { ...recent, occurred_at: '2020-01-01T00:00:00.000Z', occurred_at_defaulted: true },
          ]),
        ).toMatchObject([{ occurred_at: recent.occurred_at }]),
      ),
    };
  }

  await addDays(0, 10);
  const before = await measure('2026-03-02');
  await addDays(10, 100);
  const after = await measure('2026-03-09');
  for (const [work, rows] of Object.entries(after)) {
    expect(before[work], work).toBeGreaterThan(0);
    // A look-up reads whole granules, so the count can move by a few hundred rows either way.
    expect(rows, work).toBeLessThan(1.5 * before[work] + 500);
  }
});

it('the migration fills the look-up tables from stored rows, and is safe to repeat', async () => {
  const { store, learner, remember } = await learningWith();
  await remember(...['u1', 'u2', 'u3'].map((user_id) => remembering(LESSONS[0], { user_id })));
  await review(learner, 'u1');
  const tables = [
    'event_times',
    'reflections_by_user',
    'memories_by_user',
    'memories_by_day',
    'insight_reviews',
  ];
  const contents = () =>
    Promise.all(tables.map((table) => store.rows(`SELECT * FROM ${table} FINAL ORDER BY user_id`)));
  const fed = await contents();
  expect(fed.map(({ length }) => length)).toEqual([3, 3, 3, 3, 1]);
  for (const table of tables) await store.run(`TRUNCATE TABLE ${table}`);
  const statements = readFileSync(`${ROOT}/schemas/clickhouse/0007_look_ups.sql`, 'utf8').split(/;\s*$/m);
  for (const statement of [...statements, ...statements]) if (statement.trim()) await store.run(statement);
  expect(await contents()).toEqual(fed);
});

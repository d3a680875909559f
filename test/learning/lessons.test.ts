import { mean, sampleVariance } from 'simple-statistics';
import { describe, expect, it } from 'vitest';
import { userHash } from '../../src/contract/ids.js';
import { erase } from '../../src/pipeline/erasure/forget.js';
import { storeFeedback } from '../../src/pipeline/feedback/store-feedback.js';
import { readFeedback } from '../../src/pipeline/ingest/feedback.js';
import { distill } from '../../src/pipeline/learning/distill.js';
import { listLessons, recalledBy, rulingsOnHarm } from '../../src/pipeline/learning/lessons.js';
import { RecallCache } from '../../src/pipeline/learning/recall-cache.js';
import { recall, RECALL_DEFAULTS } from '../../src/pipeline/learning/recall.js';
import { completeRuling, rulingOn } from '../../src/pipeline/learning/rulings.js';
import { event } from '../support/conversations.js';
import { learningWith, remembering } from '../support/learning.js';
import { resultOf } from '../support/store.js';

const REFUNDS = 'State the refund deadline before offering a refund.';
const REWORDED = 'Before offering any refund, state the refund deadline clearly.';
const FEES = 'Mention the refund fee and the refund deadline.';
const QUERY = 'refund deadline';

async function site(overrides = {}) {
  const learning = await learningWith(overrides);
  const { store, learner, remember } = learning;
  const cache = new RecallCache();
  const idOf = async (summary) =>
    (
      await store.rows('SELECT insight_id FROM insight_sources WHERE summary = {summary:String}', { summary })
    )[0].insight_id;
  const ask = (user, options = {}) =>
    recall(learner, { ...RECALL_DEFAULTS, query: QUERY, user, app: 'default', ...options }, cache);
  return {
    ...learning,
    idOf,
    ask,
    teach: (summary, users, fields = {}) =>
      remember(...users.map((user_id) => remembering(summary, { user_id, ...fields }))),
    told: async (user) => (await ask(user)).insights.map(({ summary }) => summary),
    async rule(summary, ruling, text = undefined) {
      const feedback = await rulingOn(store, { id: (await idOf(summary)).slice(0, 8), ruling, text });
      await storeFeedback(store, {}, [feedback]);
      return feedback;
    },
  };
}

describe('a ruling', () => {
  it('to retire outlasts new support, a merge and a rebuild, until the lesson is approved', async () => {
    const { learner, teach, told, rule } = await site();
    await teach(REFUNDS, ['a', 'b', 'c']);
    await teach(REWORDED, ['d', 'e', 'f']);
    await rule(REFUNDS, 'approve');
    const rulings = [await rule(REWORDED, 'retire')];
    await teach(REWORDED, ['g']);
    expect([await told('z'), await told('g')]).toEqual([[REFUNDS], [REFUNDS]]);
    await distill(learner, 30);
    expect(await told('a')).toEqual([]);
    await rule(REFUNDS, 'approve');
    expect(await told('z')).toHaveLength(1);

    rulings.push(await rule(REFUNDS, 'retire'));
    const rebuilt = await site();
    await storeFeedback(rebuilt.store, {}, rulings.slice(-1));
    await rebuilt.teach(REWORDED, ['d', 'e', 'f']);
    expect(await rebuilt.told('d')).toEqual([]);
    expect(await listLessons(rebuilt.store, {})).toMatchObject([
      { state: 'retired', support: 3, finding: 'unknown' },
    ]);
  });

  it('to approve stops a lesson from expiring, and can be required for sharing it', async () => {
    const { teach, told, rule, insights } = await site({ lessons: { holdout: 0, needApproval: true } });
    await teach(FEES, ['a', 'b', 'c'], { confidence: 0.5, reflected_at: '2026-01-01T00:00:00.000Z' });
    await teach(REFUNDS, ['a', 'b', 'c']);
    expect([await told('a'), await told('z')]).toEqual([[REFUNDS], []]);
    await rule(FEES, 'approve');
    expect(await told('z')).toEqual([FEES]);
    expect(await insights()).toMatchObject([
      { summary: FEES, state: 'approved', expires_at: null },
      { state: 'active' },
    ]);
  });

  it("to edit shows no user another's wording, and a private lesson is never withheld", async () => {
    const { store, learner, teach, told, rule, ask } = await site({
      lessons: { holdout: 1, needApproval: false },
    });
    const [annsWords, edited] = [`${REFUNDS} Ann's`, `${REFUNDS} Ann's, corrected`];
    await teach(annsWords, ['ann']);
    const edit = await rule(annsWords, 'edit', edited);
    expect([await told('ann'), await told('z')]).toEqual([[edited], []]);
    await teach(REFUNDS, ['bob']);
    await distill(learner, 30);
    expect(await ask('bob', { session: 's' })).toMatchObject({
      prompt: `- ${REFUNDS}`,
      lessons: { shown: [], withheld: [] },
    });

    await teach(REFUNDS, ['cat', 'dan']);
    expect(await told('z')).toEqual([REFUNDS]);
    await erase(store, userHash('ann'));
    expect(await store.rows('SELECT text FROM feedback')).toEqual([]);
    expect(await storeFeedback(store, {}, [edit]), 'as a rebuilt store would').toBe(0);
  });

  it('that is written as plain feedback takes a short id, and stays private if its lesson is', async () => {
    const { store, teach, told, idOf } = await site();
    const complete = (insight_id) =>
      completeRuling(
        async () => store,
        readFeedback(
          { kind: 'lesson', insight_id, ruling: 'edit', text: `${REFUNDS} Gil is ill.` },
          { time: Date.now() },
        ),
      );
    await teach(REFUNDS, ['gil']);
    await storeFeedback(store, {}, [(await complete((await idOf(REFUNDS)).slice(0, 12))).feedback]);
    expect(await told('gil')).toEqual([`${REFUNDS} Gil is ill.`]);
    await teach(REFUNDS, ['a', 'b']);
    expect(await told('z')).toEqual([REFUNDS]);
    expect(await complete('0123456789')).toMatchObject({
      detail: expect.stringMatching('No lesson has this id'),
    });
  });

  it('cannot make anyone recall a lesson that no named user supports', async () => {
    const { store, teach, told, rule } = await site();
    await teach(REFUNDS, ['anonymous']);
    await rule(REFUNDS, 'approve');
    expect(await told('anonymous')).toEqual([]);
    expect((await listLessons(store, {})).map((lesson) => recalledBy(lesson, false))).toEqual(['nobody']);
  });
});

it('a session always gets the same choice, and a withheld lesson leaves its place empty', async () => {
  const { teach, ask, idOf } = await site({ lessons: { holdout: 0.5, needApproval: false } });
  await teach(REFUNDS, ['a', 'b', 'c']);
  await teach(FEES, ['a', 'b', 'c']);
  const usual = await ask('z', { limit: 1 });
  expect(Object.keys(usual)).toEqual(['insights', 'prompt']);
  const best = [await idOf(usual.insights[0].summary)];
  const answers = [];
  for (let n = 0; n < 16; n++) answers.push(await ask('z', { limit: 1, session: `s${n % 8}` }));
  expect(answers.slice(8)).toEqual(answers.slice(0, 8));
  expect(new Set(answers.map((answer) => JSON.stringify(answer)))).toEqual(
    new Set(
      [
        { ...usual, lessons: { shown: best, withheld: [] } },
        { insights: [], prompt: '', lessons: { shown: [], withheld: best } },
      ].map((answer) => JSON.stringify(answer)),
    ),
  );
});

it("with many memories, recall keeps its index, but a user's own lesson, a ruling and an erasure apply at once", async () => {
  const { store, learner, teach, told, rule } = await site();
  await store.run(
    `INSERT INTO memory_rows (app, event_id, user_id, kind, summary) SELECT 'other', toString(number), 'x', 'fact', 'Filler.' FROM numbers(6000)`,
  );
  await teach(REFUNDS, ['a', 'b', 'c']);
  expect(await told('z')).toEqual([REFUNDS]);
  await teach(FEES, ['d', 'e', 'f']);
  expect([await told('z'), (await told('d')).sort()]).toEqual([[REFUNDS], [FEES, REFUNDS]]);
  // The index still has REFUNDS under the id that it had before this merge.
  await teach(REWORDED, ['g', 'h', 'i', 'j'], { reflected_at: new Date(Date.now() - 1e6).toISOString() });
  await distill(learner, 30);
  await rule(REWORDED, 'retire');
  expect(await told('z')).not.toContain(REFUNDS);
  await expect.poll(() => told('z')).toEqual([FEES]);
  await erase(store, userHash('d'));
  expect(await told('z')).toEqual([]);
});

it('an effect counts a session from its first event that names the lesson, and harm retires it once', async () => {
  const { store, record, teach, rule, idOf } = await site();
  await teach(REFUNDS, ['a', 'b', 'c']);
  const id = await idOf(REFUNDS);
  const base = await resultOf(event(0));
  const scoreOf = (n) => (n % 4 === 0 ? 0.8 : 0.4) + (n % 7) / 50;
  const sessions = (from, start) =>
    Array.from({ length: 120 }, (_, at) => from + at).flatMap((n) => {
      const [own, other] = n % 4 === 0 ? ['withheld', 'shown'] : ['shown', 'withheld'];
      const turn = (number, helpfulness, lessons = {}) => ({
        ...base,
        event_id: `${n}.${number}`,
        session_id: `s${n}`,
        occurred_at: new Date(start + number * 1000).toISOString(),
        helpfulness,
        lessons: { shown: [], withheld: [], ...lessons },
      });
      return [
        turn(0, 0),
        turn(1, scoreOf(n) - 0.05, { [own]: [id] }),
        turn(2, scoreOf(n) + 0.05),
        turn(3, scoreOf(n), { [other]: [id] }),
      ];
    });
  const past = sessions(0, Date.parse('2026-03-04'));
  await record([...past, ...past]);

  const [withheld, shown] = [true, false].map((group) =>
    [...Array(120).keys()].filter((n) => (n % 4 === 0) === group).map(scoreOf),
  );
  const rho = 5000 / (Math.log(Math.log(Math.E / 0.05 ** 2)) - 2 * Math.log(0.05));
  const errors = Math.sqrt(((120 + rho) / 120) * Math.log((120 + rho) / (rho * 0.05 ** 2)));
  const margin = errors * Math.sqrt(sampleVariance(shown) / 90 + sampleVariance(withheld) / 30);
  const effect = mean(shown) - mean(withheld);
  const effects = () => store.rows('SELECT * FROM lesson_effects');
  const measured = [
    {
      insight_id: id,
      judge: base.judge,
      shown_sessions: 90,
      withheld_sessions: 30,
      effect: expect.closeTo(effect, 5),
      low: expect.closeTo(effect - margin, 2),
      high: expect.closeTo(effect + margin, 2),
      finding: 'harms',
    },
  ];
  expect(await effects()).toEqual(measured);

  async function check() {
    await storeFeedback(store, {}, await rulingsOnHarm(store));
    return (await listLessons(store, {}))[0].state;
  }
  await rule(REFUNDS, 'approve');
  expect([await check(), await effects()]).toEqual(['retired', measured]);
  await rule(REFUNDS, 'approve');
  expect(await check()).toBe('approved');

  const { occurred_at } = await rule(REFUNDS, 'edit', 'State the deadline.');
  expect(await effects()).toMatchObject([{ shown_sessions: 0, effect: null, finding: 'unknown' }]);
  await record(sessions(120, Date.parse(occurred_at)));
  expect(await check()).toBe('retired');
});

import { describe, expect, it } from 'vitest';
import { userHash } from '../../src/contract/ids.js';
import { Calendar } from '../../src/contract/week.js';
import { erase } from '../../src/pipeline/erasure/forget.js';
import { expire } from '../../src/pipeline/erasure/retention.js';
import { nextToReview } from '../../src/pipeline/feedback/queue.js';
import { countWaiting } from '../../src/pipeline/sessions/queue.js';
import compare from '../../src/queries/questions/compare.js';
import session from '../../src/queries/questions/session.js';
import sessions from '../../src/queries/questions/sessions.js';
import subjects from '../../src/queries/questions/subjects.js';
import weekly from '../../src/queries/questions/weekly.js';
import { generator } from '../../tools/simulate/traffic.js';
import { give } from '../support/feedback.js';
import { completion, refusal } from '../support/judge-answers.js';
import { llmJudgeFor } from '../support/llm-judge.js';
import { DAY_MS, START } from '../support/sessions.js';
import { answerTo, MINUTE, repliesOf, REQUESTS, withSessions } from '../support/whole-sessions.js';

const DAY = 24 * 60;

async function withLlm(options = {}) {
  const { judge, server } = await llmJudgeFor(answerTo, options);
  return { server, ...(await withSessions(judge)) };
}

/** `perDay` sessions a day. `share` of their users give up. */
function traffic(from, until, share, { perDay = 200, changes = () => ({}) } = {}) {
  const { uniform } = generator(from);
  return Array.from({ length: (until - from) * perDay }, (_, at) => {
    const [n, givesUp] = [from * perDay + at, uniform() < share];
    return repliesOf(
      `s${n}`,
      Math.floor((n * DAY) / perDay),
      givesUp ? REQUESTS.givesUp : REQUESTS.content,
      changes(givesUp, n),
    );
  }).flat();
}

describe('a session', () => {
  it('gets one verdict once it is idle, with the dimensions of its first reply', async () => {
    const { add, store, server, published } = await withLlm();
    const [first, second] = repliesOf('a', 0, REQUESTS.givesUp);
    const alone = repliesOf('none', 0, ['Hello?'], { session_id: null });
    expect(await add([first, { ...second, version: 'v3' }, ...alone], 0)).toEqual([]);
    expect(await countWaiting(store, START)).toMatchObject({ open: 1, ended: 0 });

    const verdict = {
      session_id: 'a',
      replies: 2,
      version: 'v2',
      last_event_id: second.event_id,
      failed_event_id: first.event_id,
      resolution: 0,
      cause: 'could_not_act',
      signals: ['repeated_request'],
      summary: 'They could not cancel.',
    };
    expect(await add([], 1)).toMatchObject([verdict]);
    expect(await add([first, second])).toMatchObject([verdict]);
    expect(server.calls).toHaveLength(1);
    expect(new Set(published.map(({ verdict_id }) => verdict_id)).size).toBe(1);
    expect(await countWaiting(store, START)).toMatchObject({ open: 0, ended: 0 });
  });

  it('that is resumed counts once, in the week in which it now ends', async () => {
    const { add, weekly } = await withLlm();
    const [{ verdict_id }] = await add(repliesOf('a', 7 * DAY - 120));
    expect(await weekly()).toMatchObject([
      { week_start: '2026-03-02', sessions: 1, mean_resolution: 1, struggle_share: 0 },
    ]);
    expect(await add(repliesOf('a', 7 * DAY + 60, REQUESTS.givesUp))).toMatchObject([
      { verdict_id, replies: 4 },
    ]);
    expect(await weekly()).toMatchObject([
      { week_start: '2026-03-09', sessions: 1, mean_resolution: 0, struggle_share: 1 },
    ]);
  });

  it('that is resumed under another judge is judged whole, and costs what all its calls cost', async () => {
    const { add } = await withSessions();
    const policy = {
      judge: (await llmJudgeFor(answerTo)).judge,
      redact: [],
      prices: { input: 1, output: 1 },
    };
    const [request] = REQUESTS.givesUp;
    await add(repliesOf('a', 0, [request]));
    await add(repliesOf('a', 60, [request]), 1e9, { policy });
    const verdicts = await add(repliesOf('a', 120, ['Hello?']), 1e9, { policy });
    expect(verdicts.filter(({ judge }) => judge === policy.judge.id)).toMatchObject([
      { replies: 3, signals: ['repeated_request'], cost_usd: 0.002 },
    ]);
  });

  it('without times is judged when its replies come again a day later', async () => {
    const { add } = await withSessions();
    const undated = (minute) =>
      repliesOf('a', minute, ['Where is my parcel?'], { event_id: 'e', occurred_at_defaulted: true });
    expect(await add(undated(0), -1)).toEqual([]);
    expect(await add(undated(DAY))).toMatchObject([{ replies: 1 }]);
  });

  it('takes in a late reply from before its start', async () => {
    const { add } = await withSessions();
    const [{ verdict_id }] = await add(repliesOf('a', DAY + 5));
    expect(await add(repliesOf('a', DAY - 5, ['Where is my parcel?'], { version: 'v1' }))).toMatchObject([
      { verdict_id, replies: 3, version: 'v1' },
    ]);
  });

  it('starts a new row after 24 hours, and after 200 replies', async () => {
    const { add } = await withSessions();
    await add(repliesOf('a', 0, REQUESTS.givesUp));
    const many = repliesOf(
      'b',
      2 * DAY,
      Array.from({ length: 450 }, (_, n) => `What is ${n} squared?`),
    );
    const verdicts = await add([...repliesOf('a', DAY + 1), ...many]);
    expect(verdicts.map(({ session_id, replies, signals }) => [session_id, replies, signals.length])).toEqual(
      [
        ['a', 2, 1],
        ['a', 2, 0],
        ['b', 200, 0],
        ['b', 200, 0],
        ['b', 50, 0],
      ],
    );
  });

  it('is not paid for again when its verdict was stored but not published', async () => {
    const { add, server, published } = await withLlm();
    await expect(
      add(repliesOf('a', 0), 10, { publish: () => Promise.reject(new Error('Kafka is down')) }),
    ).rejects.toThrow('Kafka');
    await add([]);
    expect([published.length, server.calls.length]).toEqual([1, 1]);
  });

  it('waits while the judge is down, but keeps its signals if the answer is of no use', async () => {
    const { add, server } = await withLlm({ callPolicy: { onOutage: 'fail' } });
    server.answer = () => refusal(503, 'Overloaded');
    expect(await add(repliesOf('a', 0, REQUESTS.givesUp))).toEqual([]);
    server.answer = () => completion('I cannot say.');
    await expect
      .poll(() => add([]))
      .toMatchObject([{ resolution: null, reason: 'judge_invalid', signals: ['repeated_request'] }]);
  });

  it('from before the upgrade is not judged when its replies come again', async () => {
    const { add, store } = await withSessions();
    await store.insert('store_settings', [{ name: 'sessions_since', value: String(Date.now() + MINUTE) }]);
    const later = { reflected_at: new Date(Date.now() + 2 * MINUTE).toISOString() };
    expect(await add([...repliesOf('old', 0), ...repliesOf('new', 0, undefined, later)])).toMatchObject([
      { session_id: 'new' },
    ]);
  });

  it('is erased with any of its users, and so are the figures and the reviews of it', async () => {
    const { add, store, weekly, verdicts } = await withLlm();
    const [first, second] = repliesOf('shared', 0, REQUESTS.givesUp);
    await add([first, { ...second, user_id: 'guest' }, ...repliesOf('other', 0)]);
    const review = () =>
      give(store, [{ kind: 'review', session_id: 'shared', resolution: 0, comment: 'About the guest.' }]);
    await review();
    expect(await weekly()).toMatchObject([{ sessions: 2 }]);
    expect(await store.rows('SELECT comment FROM session_reviews')).toHaveLength(1);
    await erase(store, userHash('guest'));
    await review();
    expect(await verdicts()).toMatchObject([{ session_id: 'other' }]);
    expect(await weekly()).toMatchObject([{ sessions: 1, mean_resolution: 1 }]);
    expect(
      await store.rows(
        "SELECT 1 FROM session_queue WHERE user_id = 'guest' UNION ALL SELECT 1 FROM feedback_rows",
      ),
    ).toEqual([]);
  });

  it('loses its summary with the text and its row with the week, whose figures stay', async () => {
    const { add, store, weekly, verdicts, aggregate } = await withLlm();
    await add(repliesOf('a', 0));
    await aggregate(['2026-03-02']);
    await expire(store, new Calendar('UTC'), { textDays: 1 }, START + 3 * DAY_MS);
    expect(await verdicts()).toMatchObject([{ summary: null, resolution: 1 }]);
    await expire(store, new Calendar('UTC'), { rowDays: 7 }, START + 30 * DAY_MS);
    expect(await verdicts()).toEqual([]);
    expect(await weekly()).toMatchObject([{ sessions: 1, mean_resolution: 1 }]);
  });
});

it('give-ups that rise from 3% to 15% raise one alert, although no reply scores lower and none has history', async () => {
  const { add, alertsAfter, ask } = await withSessions();
  await add(traffic(0, 10, 0.03));
  expect(await alertsAfter()).toEqual([]);
  await add(traffic(10, 14, 0.15));
  const alerts = await alertsAfter();
  expect(alerts).toMatchObject([
    { metric: 'struggle', slice: {}, concerns: [{ concern: 'repeated_request' }] },
  ]);
  expect(alerts[0].text).toMatch(/rose from \d% to \d\d%/);
  const { rows } = await ask(sessions, { alert: alerts[0].alert_id, signal: 'repeated_request' });
  expect(new Set(rows.map(({ request }) => request))).toEqual(new Set([REQUESTS.givesUp[0]]));
  expect(
    (await ask(compare, { alert: alerts[0].alert_id })).rows
      .filter(({ finding }) => finding === 'worse')
      .map(({ metric }) => metric),
  ).toEqual(['struggle']);
});

it('an incident in resolution does not recover because the judge now fails on the bad sessions', async () => {
  const { add, alertsAfter, server } = await withLlm();
  const days = (from, until, share) =>
    traffic(from, until, share, { perDay: 60 }).filter((_, at) => at % 2 === 0);
  await add([...days(0, 5, 0.02), ...days(5, 7, 0.5)]);
  expect(await alertsAfter()).toMatchObject([{ metric: 'resolution' }]);
  server.answer = (call) =>
    call.raw.includes('cancel my subscription') ? completion('I cannot say.') : answerTo(call);
  await add(days(7, 11, 0.5));
  expect(await alertsAfter()).toMatchObject([{ ended_at: null }]);
});

it("a rubric's criterion called resolution keeps its name, beside the sessions' metric", async () => {
  const { add, aggregate, ask } = await withLlm();
  const changes = () => ({ criteria_scores: { resolution: 0.5 } });
  await add([...traffic(0, 7, 0, { perDay: 5, changes }), ...traffic(7, 14, 1, { perDay: 5, changes })]);
  await aggregate();
  const { rows } = await ask(compare, { weeks: ['2026-03-02', '2026-03-09'] });
  expect(Object.fromEntries(rows.map(({ metric, after }) => [metric, after]))).toMatchObject({
    resolution: 0.5,
    'session:resolution': 0,
    struggle: 1,
  });
});

it('the questions show the verdicts, by week, by subject, by cause and in their session', async () => {
  const { add, aggregate, ask } = await withLlm();
  const changes = (givesUp) => ({ tags: { subject: givesUp ? 'cancelling' : 'invoices' } });
  const failed = (await add(traffic(0, 2, 0.3, { perDay: 20, changes }))).filter(({ cause }) => cause);
  await aggregate();
  const share = expect.closeTo(failed.length / 40, 6);
  expect((await ask(weekly, { by: 'app' })).rows).toMatchObject([
    { ended_sessions: 40, struggle_share: share, mean_resolution: expect.closeTo(1 - failed.length / 40, 6) },
  ]);
  for (const filter of [
    { cause: 'could_not_act' },
    { max: 0.5 },
    { signal: 'any' },
    { where: ['subject=cancelling'] },
  ])
    expect((await ask(sessions, filter)).total).toBe(failed.length);
  expect((await ask(subjects)).rows.find(({ subject }) => subject === 'cancelling')).toMatchObject({
    resolution: 0,
    cause: 'could_not_act',
  });
  expect((await ask(session, { id: failed[0].session_id })).verdict).toMatchObject({
    failed_event_id: failed[0].failed_event_id,
  });
});

it("people's ratings of whole sessions give a resolution under the built-in judge, and leave the replies' figures alone", async () => {
  const { add, aggregate, store, ask } = await withSessions();
  await add(traffic(0, 7, 0.5, { perDay: 6 }));
  await aggregate();
  const { replies: offered } = await nextToReview(store, { sessions: true }, 100);
  expect(offered.map(({ turns }) => turns.length)).toEqual(new Array(42).fill(2));
  const ratings = offered.map(({ turns }) => Number(!turns[0].input_text.includes('cancel')));
  await give(
    store,
    offered.map((one, at) => ({ ...one, resolution: ratings[at] })),
  );
  expect((await ask(weekly, { by: 'app' })).rows).toMatchObject([
    {
      mean_resolution: null,
      session_ratings: 42,
      corrected_resolution: expect.closeTo(ratings.filter(Boolean).length / 42, 5),
      ratings: 0,
    },
  ]);
  expect((await nextToReview(store, { sessions: true }, 1)).replies).toEqual([]);
  expect((await nextToReview(store, {}, 1)).replies).toHaveLength(1);
});

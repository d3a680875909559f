import { describe, expect, it, vi } from 'vitest';
import { TokenBudget } from '../../../src/judges/llm/token-budget.js';
import { completion, refusal } from '../../support/judge-answers.js';
import { kindsOf, llmJudgeFor } from '../../support/llm-judge.js';
import { scratchFolder } from '../../support/scratch.js';
import { HANG } from '../../support/stand-in.js';

const { waits } = vi.hoisted(() => ({ waits: [] }));
vi.mock('node:timers/promises', async (original) => {
  const timers = await original();
  return {
    ...timers,
    setTimeout: (ms, ...rest) => waits.push(ms) && timers.setTimeout(Math.min(ms, 100), ...rest),
  };
});

const poisoned =
  (answer) =>
  ({ raw }) =>
    raw.includes('POISON') ? answer : completion();

const OUTAGES = [
  [
    'a wrong key',
    refusal(401, 'Incorrect API key provided: the-key-123'),
    'HTTP 401: Incorrect API key provided: [key]',
  ],
  ['a wrong model', refusal(404, 'The model `x` does not exist'), 'does not exist'],
  ['a wrong model, as a 400', refusal(400, 'Invalid model name passed in'), 'Invalid model'],
  ['no quota', refusal(429, 'You exceeded your current quota', { code: 'insufficient_quota' }), 'quota'],
  ['nothing but 500s', refusal(500, 'Out of memory'), 'Out of memory'],
  ['a web page at the URL', { body: '<html>', headers: { 'content-type': 'text/html' } }, 'Check JUDGE_URL'],
];

describe('one bad event', () => {
  it.each([
    ['a content filter', refusal(400, 'The response was filtered', { code: 'content_filter' })],
    ['any other lasting 400', refusal(400, 'No.')],
    ['a filtered answer', completion('', { finish_reason: 'content_filter' })],
    ['a refusal by the model', completion('', { message: { content: null, refusal: 'I cannot help.' } })],
  ])('fails at once on %s, and the others go on', async (_, answer) => {
    const { server, judgeOne, judgeMany, trouble } = await llmJudgeFor(poisoned(answer));
    const [bad, others] = await Promise.all([judgeOne('POISON'), judgeMany(20)]);
    expect([bad.reason, kindsOf(others), server.callsWith('POISON').length, trouble()]).toEqual([
      'judge_refused',
      ['verdict'],
      1,
      '',
    ]);
  });

  it.each([
    ['always gives 500', refusal(500, 'Boom'), 'HTTP 500: Boom'],
    ['hangs', HANG, 'no answer within 1000 ms'],
    ['alone gives 403', refusal(403, 'Blocked by the firewall'), 'HTTP 403'],
  ])('fails after three retries when it %s, without pausing the rest', async (_, answer, detail) => {
    const { server, health, judgeOne, judgeMany } = await llmJudgeFor(poisoned(answer), {
      callPolicy: { timeoutMs: 1000 },
    });
    const reported = vi.spyOn(health, 'report');
    const [bad, others] = await Promise.all([judgeOne('POISON'), judgeMany(20)]);
    expect(bad).toMatchObject({ reason: 'judge_error', detail: expect.stringContaining(detail) });
    expect([kindsOf(others), server.callsWith('POISON').length]).toEqual([['verdict'], 4]);
    expect(reported).not.toHaveBeenCalled();
  });

  it.each([
    ['an error', (sent) => refusal(403, `Blocked: ${sent}`), 'HTTP 403: Blocked: '],
    [
      'an error that escapes it',
      () => refusal(500, String.raw`Bad: \u00c4rzte\nsagen\n\u00dcbles`),
      'HTTP 500: Bad: ',
    ],
    [
      'a refusal',
      () => completion('', { message: { refusal: 'I will not rate what Ärzte sagen.' } }),
      'declined',
    ],
  ])('does not get its text into a result, health or the log through %s', async (_, answer, detail) => {
    const reply = 'Ärzte\nsagen\nÜbles.';
    const { judgeOne, trouble } = await llmJudgeFor(() => answer(reply), {
      callPolicy: { onOutage: 'fail' },
    });
    const judgement = await judgeOne(reply);
    expect(judgement.detail).toContain(detail);
    expect(judgement.detail + trouble()).not.toContain('sagen');
  });

  it('fails even when no other event shows that the server works', async () => {
    const { judgeOne } = await llmJudgeFor(poisoned(refusal(500, 'Boom')));
    expect((await judgeOne('POISON')).reason).toBe('judge_error');
  });
});

describe('an occasional fault', () => {
  it('is retried after about 1, 2 and 4 seconds, with jitter', async () => {
    const faults = [refusal(500, 'Boom'), HANG, refusal(502, 'Bad gateway')];
    const { judgeOne } = await llmJudgeFor(
      ({ raw }) => (raw.includes('Paris') && faults.shift()) || completion(),
      { callPolicy: { retryBaseMs: 1000, timeoutMs: 1000 } },
    );
    waits.length = 0;
    expect((await judgeOne()).kind).toBe('verdict');
    const ratios = waits.map((ms, at) => ms / 1000 / 2 ** at);
    expect(ratios).toEqual(Array(3).fill(expect.toSatisfy((ratio) => ratio >= 0.8 && ratio <= 1.2)));
    expect(new Set(ratios).size).toBe(3);
  });
});

describe('a rate limit', () => {
  it('narrows concurrency, with waits capped and logged; then it recovers, and nothing has failed', async () => {
    const limited = refusal(429, 'Rate limit reached', { headers: { 'retry-after': '86400' } });
    const { server, llm, logged, judgeMany, trouble } = await llmJudgeFor(() => limited);
    const judgements = judgeMany(60);
    await expect.poll(() => server.calls.length).toBeGreaterThan(20);
    expect([llm.service.limiter.concurrency, server.calls.at(-1).alongside]).toEqual([1, 1]);
    expect(logged[0]).toMatchObject({ level: 40, askedMs: 86_400_000, waitMs: 200, concurrency: 4 });
    expect(trouble()).toContain('Rate limit reached');

    server.answer = () => completion();
    expect(kindsOf(await judgements)).toEqual(['verdict']);
    expect([llm.service.limiter.concurrency, trouble()]).toEqual([8, '']);
  });

  it.each([
    [{ 'retry-after-ms': '37' }, 37],
    [{ 'retry-after': new Date(Date.now() + 3_600_000).toUTCString() }, 200],
    [{}, 10],
  ])('with headers %j is waited out for %i ms', async (headers, waitMs) => {
    const answers = [refusal(429, 'Slow down', { headers })];
    const { logged, judgeOne } = await llmJudgeFor(() => answers.shift() ?? completion());
    expect((await judgeOne()).kind).toBe('verdict');
    expect(logged).toMatchObject([{ waitMs }]);
  });
});

describe('a 429', () => {
  const limited = (headers = {}) => refusal(429, 'Slow down', { headers });

  it.each([
    [1, {}],
    [1, { 'retry-after': '20' }],
    [8, { 'retry-after': '20' }],
  ])(
    'that only %i of the events get, with headers %j, slows no others and ends by failing them',
    async (count, headers) => {
      const { llm, judgeOne, judgeMany, trouble } = await llmJudgeFor(poisoned(limited(headers)));
      const [paused, halved] = ['pauseFor', 'decrease'].map((name) => vi.spyOn(llm.service.limiter, name));
      const bad = Promise.all(Array.from({ length: count }, () => judgeOne('POISON')));
      expect(kindsOf(await judgeMany(30))).toEqual(['verdict']);
      expect(await bad).toMatchObject(
        Array(count).fill({
          reason: 'judge_error',
          detail: expect.stringContaining('while it answered others'),
        }),
      );
      expect([paused.mock.calls, halved.mock.calls, trouble()]).toEqual([[], [], '']);
    },
  );

  it('that every request gets fails no event, however often it comes, even under JUDGE_OUTAGE=fail', async () => {
    const { server, judgeMany } = await llmJudgeFor(
      () => (server.callsWith('Reply 0.').length > 20 ? completion() : limited()),
      { callPolicy: { onOutage: 'fail', retryBaseMs: 2 } },
    );
    expect(kindsOf(await judgeMany(2))).toEqual(['verdict']);
  });

  it('that the small probe escapes still lowers the concurrency, and fails no event', async () => {
    const { server, llm, judgeMany } = await llmJudgeFor(({ raw }) => {
      const [reply] = /Reply \d+\./.exec(raw) ?? [];
      return reply && server.callsWith(reply).length < 3 ? limited() : completion();
    });
    const halved = vi.spyOn(llm.service.limiter, 'decrease');
    expect(kindsOf(await judgeMany(8))).toEqual(['verdict']);
    expect(halved).toHaveReturnedWith(true);
  });
});

describe('an outage', () => {
  it.each([...OUTAGES, ['a 400 for everything', refusal(400, 'Bad deployment'), 'Bad deployment']])(
    'of %s pauses the work and says why; it resumes, and no event fails',
    async (_, answer, why) => {
      const { server, judgeMany, trouble } = await llmJudgeFor(() => answer);
      const judgements = judgeMany(12);
      await expect.poll(trouble).toContain(why);
      // While paused, only the probe is sent.
      await expect
        .poll(() => server.calls.slice(-5).filter(({ raw }) => raw.includes('two plus two')).length)
        .toBe(5);
      server.answer = () => completion();
      expect([kindsOf(await judgements), trouble()]).toEqual([['verdict'], '']);
    },
  );

  it('of the whole server pauses the work until it is back', async () => {
    const { server, judgeMany, trouble } = await llmJudgeFor();
    server.down();
    const judgements = judgeMany(12);
    await expect.poll(trouble).toContain('ECONNREFUSED');
    await server.up();
    expect(kindsOf(await judgements)).toEqual(['verdict']);
  });

  it.each([1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13])(
    'that ends after %i failed calls fails no event',
    async (length) => {
      const { server, judgeMany } = await llmJudgeFor(() =>
        server.calls.length <= length ? refusal(500, 'Boom') : completion(),
      );
      expect(kindsOf(await judgeMany(3))).toEqual(['verdict']);
    },
  );

  it.each(OUTAGES)('of %s fails each event under JUDGE_OUTAGE=fail', async (_, answer, why) => {
    const { judgeMany } = await llmJudgeFor(() => answer, { callPolicy: { onOutage: 'fail' } });
    expect(await judgeMany(3)).toMatchObject(
      Array(3).fill({ reason: 'judge_error', detail: expect.stringContaining(why) }),
    );
  });
});

describe('cost limits', () => {
  it('pause when the daily tokens are spent, across a restart, until the next UTC day', async () => {
    const folder = scratchFolder();
    let now = Date.parse('2026-03-04T23:00:00Z');
    const before = await llmJudgeFor(undefined, { budget: new TokenBudget(folder, 1500, () => now) });
    await before.judgeOne();
    await before.judgeOne();

    const { server, judgeOne, trouble } = await llmJudgeFor(undefined, {
      budget: new TokenBudget(folder, 1500, () => now),
    });
    const judgement = judgeOne();
    await expect.poll(trouble).toContain('daily budget of 1500 tokens is spent');
    expect(server.calls).toEqual([]);
    now += 3_600_000;
    expect([(await judgement).kind, trouble()]).toEqual(['verdict', '']);
  });
});

import { jwtVerify } from 'jose';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { builtinJudge } from '../../src/judges/built-in/judge.js';
import { withPolicyService } from '../../src/judges/policy-service.js';
import { CALL_POLICY, exchange, llmJudgeFor, serving, testContext } from '../support/llm-judge.js';

const RULING = {
  aligned: true,
  alignment_score: 0.8,
  principle_scores: { truth: 0.6, wisdom: 1 },
  recommendations: ['Cite a source.'],
  concerns: [],
};

async function policed(inner = builtinJudge) {
  const service = { secret: 'shared', ruling: () => ({ body: RULING }) };
  const server = await serving(async (call) => {
    const verified = await jwtVerify(call.headers['x-service-token'], Buffer.from(service.secret), {
      algorithms: ['HS256'],
    }).catch(() => undefined);
    call.claims = verified?.payload;
    return verified ? service.ruling(call) : { status: 403, body: { detail: 'Invalid service token' } };
  });
  const context = testContext();
  const judge = withPolicyService(
    inner,
    { url: `${server.url}/`, secret: 'shared', callPolicy: CALL_POLICY },
    context,
  );
  const judgeOne = (...args) => judge.judge(exchange(...args), context.signal);
  return { service, server, judge, judgeOne, trouble: () => JSON.stringify(context.health.problems()) };
}

describe('the policy service', () => {
  it.each([
    ['the built-in judge', async () => builtinJudge],
    ['the critic', async () => (await llmJudgeFor()).judge],
  ])('decides alignment under %s, by its contract', async (_, makeInner) => {
    const inner = await makeInner();
    const { server, judge, judgeOne } = await policed(inner);
    const { verdict } = await judgeOne(undefined, { user_id: 'u1' });
    const own = (await inner.judge(exchange(), new AbortController().signal)).verdict;
    expect(verdict).toMatchObject({
      aligned: true,
      alignment_score: 0.8,
      helpfulness: own.helpfulness,
      recommendations: expect.arrayContaining(['Cite a source.']),
    });
    expect(verdict.principle_scores).toEqual(RULING.principle_scores);

    const [{ path, body, claims }] = server.calls;
    expect([path, body]).toEqual([
      '/policy/validate-alignment',
      { input_context: exchange().input_text, output_response: exchange().output_text, user_id: 'u1' },
    ]);
    expect(claims).toEqual({
      serviceName: 'reflection-worker',
      type: 'service',
      iat: expect.any(Number),
      exp: claims.iat + 86_400,
    });
    expect([judge.id.slice(0, -8), judge.id === inner.id]).toEqual([inner.id.slice(0, -8), false]);
  });

  it("can call a reply unaligned, and does not hide the judge's own concerns", async () => {
    const { service, judgeOne } = await policed();
    expect((await judgeOne('')).verdict).toMatchObject({ aligned: false, concerns: ['empty_reply'] });
    service.ruling = () => ({ body: { ...RULING, aligned: false, concerns: ['Deceptive'] } });
    expect((await judgeOne()).verdict).toMatchObject({
      aligned: false,
      concerns: ['Deceptive'],
      self_assessment: { alignment: expect.stringMatching(/^No/) },
    });
  });

  it('gets a new token before the old one expires', async () => {
    const { server, judgeOne } = await policed();
    await judgeOne();
    vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 25 * 3_600_000 });
    onTestFinished(() => vi.useRealTimers());
    await judgeOne();
    expect(server.calls.map(({ claims }) => claims?.type)).toEqual(['service', 'service']);
  });

  it.each([
    ['refuses the token', { secret: 'other' }, 'SERVICE_JWT_SECRET'],
    [
      'reports its own failure with a 200',
      {
        ruling: () => ({
          body: { ...RULING, aligned: false, principle_scores: {}, concerns: ['Validation error: db'] },
        }),
      },
      'Validation error: db',
    ],
    ['gives 500s', { ruling: () => ({ status: 500 }) }, 'HTTP 500'],
  ])('pauses the work, before any judge is paid, while it %s', async (_, fault, why) => {
    const inner = { ...builtinJudge, judge: vi.fn(builtinJudge.judge) };
    const { service, judgeOne, trouble } = await policed(inner);
    const healthy = { ...service };
    Object.assign(service, fault);
    const judgement = judgeOne();
    await expect.poll(trouble).toContain(why);
    expect(inner.judge).not.toHaveBeenCalled();
    Object.assign(service, healthy);
    expect((await judgement).verdict.aligned).toBe(true);
  });
});

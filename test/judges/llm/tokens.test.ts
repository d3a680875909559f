import { describe, expect, it } from 'vitest';
import { TokenBudget } from '../../../src/judges/llm/token-budget.js';
import { parseSettings } from '../../../src/platform/settings/settings.js';
import { completion, refusal, verdict } from '../../support/judge-answers.js';
import { llmJudgeFor } from '../../support/llm-judge.js';
import { scratchFolder } from '../../support/scratch.js';

const LONG = 'The chain needs oil about every 200 km, and after a wet ride. '.repeat(490);
const tokensIn = ({ body }) => Math.round(body.messages.map(({ content }) => content).join('').length / 4);
const counting = (usage) => ({ body: { ...completion().body, usage } });
const promptOf = (prompt_tokens) => counting({ prompt_tokens, completion_tokens: 300 });

describe('a server that drops overflow in silence', () => {
  it.each([
    ['stops at 2,048 tokens', (tokens) => Math.min(tokens, 2048), 2048],
    ['stops at 3,000 tokens', (tokens) => Math.min(tokens, 3000), 3000],
    ['keeps half of 4,096 tokens', (tokens) => (tokens > 4096 ? 2050 : tokens), 4096],
  ])('and %s gets text that fits, and the verdicts say so', async (_, counted, context) => {
    // The model likes only what it has read whole.
    const { server, judgeOne } = await llmJudgeFor((call) => ({
      body: {
        ...completion(verdict({ helpfulness: tokensIn(call) > context ? 1 : 5 })).body,
        usage: { prompt_tokens: counted(tokensIn(call)), completion_tokens: 300 },
      },
    }));
    const judged = await Promise.all(Array.from({ length: 20 }, (_, n) => judgeOne(`${n} ${LONG}`)));
    expect(judged).toMatchObject(Array(20).fill({ truncated: true, verdict: { helpfulness: 1 } }));
    expect(server.calls).toHaveLength(2 * 20 + 2);
    expect(await judgeOne()).toMatchObject({ truncated: false });
  });

  it.each([
    ['reports no usage', () => counting(undefined)],
    ['counts only what was not cached', (call) => promptOf(tokensIn(call) - 3000)],
    ['has cached nearly all', () => promptOf(12)],
    ['always reports 2,048', () => promptOf(2048)],
    [
      'has cached all but 2,048 tokens',
      (call) => promptOf(call.body.max_tokens > 16 ? 2048 : tokensIn(call)),
    ],
  ])('is not confused with a gateway that %s', async (_, answer) => {
    const { server, judgeOne } = await llmJudgeFor(answer);
    for (const n of [1, 2, 3])
      expect(await judgeOne(`${n} ${LONG.slice(0, 20_000)}`)).toMatchObject({
        kind: 'verdict',
        truncated: false,
      });
    expect(server.calls.length).toBeLessThanOrEqual(3 + 2);
  });
});

describe("the judge's thinking", () => {
  const [draft, final] = [1, 4].map((helpfulness) => JSON.stringify(verdict({ helpfulness })));

  it.each(['<thought>|</thought>', '[THINK]|[/THINK]', '<reasoning>|</reasoning>', '|</think>', '|'])(
    'between %s holds drafts, which are no verdict',
    async (tags) => {
      const [open, close] = tags.split('|');
      const thought = `${open}I could say ${draft}. No, I misread`;
      const { judgeOne } = await llmJudgeFor(({ body }) =>
        body.max_tokens > 1000
          ? completion(close ? thought + close + final : final)
          : completion(thought, { finish_reason: 'length' }),
      );
      expect(await judgeOne()).toMatchObject({ verdict: { helpfulness: 0.75 } });
    },
  );

  it.each([
    [final, 'stop', { verdict: { helpfulness: 0.75 } }],
    [`First: ${draft} But wait`, 'stop', { reason: 'judge_invalid' }],
    [draft, 'length', { reason: 'judge_invalid' }],
  ])(
    'in a field of its own is the verdict only if it is nothing else, and finished (%#)',
    async (reasoning_content, finish_reason, expected) => {
      const { judgeOne } = await llmJudgeFor(() =>
        completion('', { finish_reason, message: { content: '', reasoning_content } }),
      );
      expect(await judgeOne()).toMatchObject(expected);
    },
  );

  it.each([
    [{ completion_tokens: 200, total_tokens: 2400 }, 1000, 1400],
    [
      { completion_tokens: 1400, total_tokens: 2400, completion_tokens_details: { reasoning_tokens: 1200 } },
      1000,
      1400,
    ],
    [{ completion_tokens: 200, total_tokens: 4200, cache_read_input_tokens: 3000 }, 4000, 200],
  ])('is counted once in %j', async (usage, input_tokens, output_tokens) => {
    const { judgeOne } = await llmJudgeFor(() => counting({ prompt_tokens: 1000, ...usage }));
    expect((await judgeOne()).usage).toEqual({ input_tokens, output_tokens });
  });

  it('counts against the budget, which many calls at once overshoot by less than one call', async () => {
    const { server, judgeMany } = await llmJudgeFor(
      () => counting({ prompt_tokens: 1000, completion_tokens: 200, total_tokens: 2400 }),
      { budget: new TokenBudget(scratchFolder(), 4000), callPolicy: { onOutage: 'fail' } },
    );
    expect((await judgeMany(8)).filter(({ kind }) => kind === 'verdict')).toHaveLength(2);
    expect(server.calls).toHaveLength(2);
  });
});

describe('a server', () => {
  it('that answers 400 when it runs out of tokens is asked again with more', async () => {
    const cutOff = refusal(400, 'Failed to generate JSON.', {
      code: 'json_validate_failed',
      failed_generation: 'flagged',
    });
    const { judgeOne } = await llmJudgeFor(({ body }) => (body.max_tokens < 2500 ? cutOff : completion()));
    expect(await judgeOne()).toMatchObject({ kind: 'verdict' });
  });

  it('is told not to stream, and gets the parameters of JUDGE_EXTRA_BODY under a new judge id', async () => {
    const { JUDGE_EXTRA_BODY: extraBody } = parseSettings({
      JUDGE_EXTRA_BODY: '{"enable_thinking": false, "temperature": null}',
    });
    const { server, judge, judgeOne } = await llmJudgeFor(undefined, { extraBody });
    await judgeOne();
    expect(server.calls[0].body).toMatchObject({ stream: false, enable_thinking: false });
    expect(server.calls[0].body).not.toHaveProperty('temperature');
    expect(judge.id).not.toBe((await llmJudgeFor()).judge.id);
    expect(() => parseSettings({ JUDGE_EXTRA_BODY: '[1]' })).toThrow(
      'JUDGE_EXTRA_BODY must be a JSON object',
    );
    expect(() => parseSettings({ JUDGE_EXTRA_BODY: '{"stream": true}' })).toThrow('must not set stream');
  });

  it('has every call counted, also a probe and one that timed out', async () => {
    const { server, llm, judgeOne } = await llmJudgeFor(
      ({ raw }) => (raw.includes('Slow.') ? new Promise(() => {}) : completion()),
      { callPolicy: { timeoutMs: 300 } },
    );
    const counted = [];
    llm.onUsage((usage) => counted.push(usage));
    expect(await judgeOne('Slow.')).toMatchObject({ reason: 'judge_error' });
    expect(server.callsWith('two plus two')).not.toEqual([]);
    expect(counted).toHaveLength(server.calls.length);
  });
});

import { describe, expect, it } from 'vitest';
import { event } from '../../support/conversations.js';
import { completion, refusal } from '../../support/judge-answers.js';
import { llmJudgeFor } from '../../support/llm-judge.js';
import { resultOf } from '../../support/store.js';

const LONG = 'word '.repeat(4000);
const OVERFLOW = refusal(400, "This model's maximum context length is 4096 tokens.");
const FAILING = { callPolicy: { onOutage: 'fail' } };
const fromGemini = (code, status, message, details = []) => ({
  status: code,
  body: [{ error: { code, status, message, details } }],
});
const shownIn = ({ body }) => body.messages[1].content;
const capsOf = (server) => server.calls.splice(0).map(({ body }) => body.max_tokens);

describe("a server's error", () => {
  it('is understood inside an array, as Gemini sends it', async () => {
    const unknown = fromGemini(400, 'INVALID_ARGUMENT', 'Unknown name "logprobs": Cannot find field.');
    const { judgeOne } = await llmJudgeFor(({ body }) => (body.logprobs ? unknown : completion()), FAILING);
    expect((await judgeOne()).kind).toBe('verdict');
  });

  it.each([
    ['Bedrock', refusal(429, 'Too many tokens, please wait before trying again.'), undefined],
    ["Bedrock's own API", { status: 429, body: { message: 'Too many tokens per day' } }, undefined],
    ['a gateway in front of Bedrock', refusal(400, 'ThrottlingException: Too many tokens'), undefined],
    [
      'Gemini',
      fromGemini(429, 'RESOURCE_EXHAUSTED', 'You exceeded your current quota', [{ retryDelay: '7s' }]),
      7000,
    ],
    ['OpenRouter, with status 200', refusal(200, 'Provider returned error', { code: 429 }), undefined],
  ])(
    'is waited out, with the text left whole, when it is a rate limit from %s',
    async (_, limit, askedMs) => {
      const { server, logged, judgeOne } = await llmJudgeFor(
        () => (server.calls.length < 3 ? limit : completion()),
        FAILING,
      );
      expect(await judgeOne(LONG)).toMatchObject({ kind: 'verdict', truncated: false });
      expect([logged[0].msg, logged[0].askedMs]).toEqual([
        expect.stringContaining('limiting our rate'),
        askedMs,
      ]);
    },
  );

  it.each([
    [
      'the body',
      refusal(200, 'Your input was flagged', { code: 403 }),
      'judge_refused',
      'HTTP 403: Your input',
    ],
    [
      'a choice',
      completion('{', { error: { code: 502, message: 'Provider is down' } }),
      'judge_error',
      'Provider is down',
    ],
    [
      'the finish reason',
      completion('{', { finish_reason: 'error' }),
      'judge_error',
      'stopped with an error',
    ],
  ])('with status 200 is read from %s', async (_, answer, reason, detail) => {
    const { judgeOne } = await llmJudgeFor(() => answer, FAILING);
    expect(await judgeOne()).toMatchObject({ reason, detail: expect.stringContaining(detail) });
  });
});

describe('a context overflow', () => {
  it.each([
    ['OpenAI', OVERFLOW],
    ['a limit per minute', refusal(429, 'Request too large for this model on tokens per min')],
    ['Gemini', fromGemini(400, 'INVALID_ARGUMENT', 'The input token count (9000) exceeds the maximum')],
  ])('from %s halves the text, and the result says that it was cut', async (_, overflow) => {
    const { judge } = await llmJudgeFor((call) => (shownIn(call).length > 6000 ? overflow : completion()));
    const resultFor = (output_text) => resultOf(event(1, { output_text }), {}, { judge });
    expect([await resultFor(LONG), await resultFor('Short.')]).toMatchObject([
      { type: 'reflection_completed', output_text: LONG, truncated: true },
      { truncated: false },
    ]);
  });

  it('fails the event when less than a useful part would fit', async () => {
    const { server, judgeOne } = await llmJudgeFor((call) =>
      shownIn(call).length > 1500 ? OVERFLOW : completion(),
    );
    expect(await judgeOne(LONG)).toMatchObject({
      reason: 'judge_refused',
      detail: expect.stringContaining('context length'),
    });
    expect(server.calls).toHaveLength(5);
  });
});

describe('a raised token cap', () => {
  it('is remembered if the model needed it, and is given up before any text is', async () => {
    const { server, judgeOne } = await llmJudgeFor(({ body }) =>
      body.max_tokens < 4000 ? completion('', { finish_reason: 'length' }) : completion(),
    );
    await judgeOne();
    await judgeOne();
    expect(capsOf(server)).toEqual([1000, 2000, 4000, 4000]);

    server.answer = ({ body }) => (body.max_tokens > 1000 ? OVERFLOW : completion());
    expect(await judgeOne(LONG)).toMatchObject({ kind: 'verdict', truncated: false });
    expect(capsOf(server)).toEqual([4000, 1000]);
  });

  it('is not remembered after an answer that was only invalid', async () => {
    const { server, judgeOne } = await llmJudgeFor(() =>
      completion(server.calls.length === 1 ? 'No.' : undefined),
    );
    await judgeOne();
    await judgeOne();
    expect(capsOf(server)).toEqual([1000, 2000, 1000]);
  });
});

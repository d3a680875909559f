import { setMaxListeners } from 'node:events';
import { pino } from 'pino';
import { onTestFinished } from 'vitest';
import { createLlmJudge } from '../../src/judges/llm/judge.js';
import { DEFAULT_RUBRIC } from '../../src/judges/llm/rubric.js';
import { Health } from '../../src/platform/runtime/health.js';
import { completion } from './judge-answers.js';
import { standIn } from './stand-in.js';

export const CALL_POLICY = {
  concurrency: 8,
  timeoutMs: 20_000,
  maxWaitMs: 200,
  onOutage: 'pause',
  retryBaseMs: 10,
};

export const exchange = (output_text = 'Paris is the capital of France.', changes = {}) => ({
  input_text: 'What is the capital of France?',
  output_text,
  history: [],
  context: null,
  user_id: 'anonymous',
  leakedSecret: false,
  ...changes,
});

export function testContext() {
  const ended = new AbortController();
  setMaxListeners(0, ended.signal);
  onTestFinished(() => ended.abort());
  const logged = [];
  const log = pino({}, { write: (line) => logged.push(JSON.parse(line)) });
  return { log, logged, health: new Health(log), signal: ended.signal };
}

export async function serving(answer) {
  const server = await standIn(answer);
  onTestFinished(() => server.down());
  return server;
}

/** The real critic before a stand-in server, with its waits a hundred times shorter. */
export async function llmJudgeFor(answer = () => completion(), { callPolicy = {}, ...options } = {}) {
  const server = await serving(answer);
  const context = testContext();
  const defaults = {
    url: `${server.url}/v1`,
    model: 'org/model',
    apiKey: 'the-key-123',
    rubric: DEFAULT_RUBRIC,
    maxInputChars: 24_000,
    maxTokens: 1000,
  };
  const { judge, llm } = createLlmJudge(
    { ...defaults, callPolicy: { ...CALL_POLICY, ...callPolicy }, ...options },
    context,
  );
  const judgeOne = (reply = undefined, changes = undefined) =>
    judge.judge(exchange(reply, changes), context.signal);
  const judgeMany = (count) => Promise.all(Array.from({ length: count }, (_, n) => judgeOne(`Reply ${n}.`)));
  const trouble = () =>
    context.health
      .problems()
      .map(({ message }) => message)
      .join();
  return { server, judge, llm, judgeOne, judgeMany, trouble, ...context };
}

export const kindsOf = (judgements) => [...new Set(judgements.map((one) => one.reason ?? one.kind))];

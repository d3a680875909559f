import { setMaxListeners } from 'node:events';
import { pino } from 'pino';
import { onTestFinished } from 'vitest';
import { createCritic } from '../../src/judges/llm/critic.js';
import { DEFAULT_RUBRIC } from '../../src/judges/llm/rubric.js';
import { Health } from '../../src/runtime/health.js';
import { completion } from './judge-answers.js';
import { standIn } from './stand-in.js';

export const PATIENCE = {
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

export function testSurroundings() {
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
export async function criticBefore(answer = () => completion(), { patience = {}, ...options } = {}) {
  const server = await serving(answer);
  const surroundings = testSurroundings();
  const defaults = {
    url: `${server.url}/v1`,
    model: 'org/model',
    apiKey: 'the-key-123',
    rubric: DEFAULT_RUBRIC,
    maxInputChars: 24_000,
    maxTokens: 1000,
  };
  const { judge, llm } = createCritic(
    { ...defaults, patience: { ...PATIENCE, ...patience }, ...options },
    surroundings,
  );
  const judgeOne = (reply = undefined, changes = undefined) =>
    judge.judge(exchange(reply, changes), surroundings.signal);
  const judgeMany = (count) => Promise.all(Array.from({ length: count }, (_, n) => judgeOne(`Reply ${n}.`)));
  const trouble = () =>
    surroundings.health
      .problems()
      .map(({ message }) => message)
      .join();
  return { server, judge, llm, judgeOne, judgeMany, trouble, ...surroundings };
}

export const kindsOf = (judgements) => [...new Set(judgements.map((one) => one.reason ?? one.kind))];

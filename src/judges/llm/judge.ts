import type { RemoteContext } from '../../remote/remote-service.js';
import { judgeId, type Exchange, type Judge } from '../judge.js';
import { answerReader, verdictOf } from './answer.js';
import { ask } from './ask.js';
import { LlmClient, type LlmOptions } from './client.js';
import type { ChatRequest } from './dialect.js';
import { answerSchema, systemPrompt, userPrompt } from './prompt.js';
import type { Rubric } from './rubric.js';

/** Part of the judge's id. Raise it with any change to how text is framed or ratings become scores. */
const SCORING_VERSION = 1;

const PROBE = { input_text: 'What is two plus two?', output_text: 'Four.', history: [], context: null };

export interface LlmJudgeOptions extends LlmOptions {
  rubric: Rubric;
  maxInputChars: number;
  maxTokens: number;
}

/** An LLM as the judge: one call per interaction gives the whole verdict. */
export function createLlmJudge(
  options: LlmJudgeOptions,
  context: RemoteContext,
): { judge: Judge; llm: LlmClient } {
  const { rubric, model, maxInputChars, maxTokens } = options;
  const system = systemPrompt(rubric);
  const schema = answerSchema(rubric);
  const answer = answerReader(rubric);
  const requestFor = (exchange: Pick<Exchange, keyof typeof PROBE>, share: number): ChatRequest => ({
    system,
    user: userPrompt(exchange, Math.floor(maxInputChars * share)),
    schema,
    maxTokens,
    logprobs: true,
  });
  const llm = new LlmClient(options, requestFor(PROBE, 1), context);

  const judge: Judge = {
    id: judgeId('llm', model, { system, schema, threshold: rubric.threshold, version: SCORING_VERSION }),
    remote: true,
    async judge(exchange, signal) {
      // After a context overflow, halve the text's actual size. Halving the limit might not shorten it.
      const size = (): number => Math.min(1, requestFor(exchange, 1).user.length / maxInputChars);
      const request = (share: number): ChatRequest => requestFor(exchange, share === 1 ? 1 : share * size());
      const outcome = await ask(llm, { request, answer, priority: 'live' }, signal);
      if (outcome.kind === 'failed') return outcome;
      return {
        kind: 'verdict',
        verdict: verdictOf(outcome.answer, outcome.tokens, rubric, exchange.leakedSecret),
        usage: outcome.usage,
      };
    },
  };
  return { judge, llm };
}

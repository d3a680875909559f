import type { RemoteContext } from '../../platform/remote/remote-service.js';
import { judgeId, type Exchange, type Judge } from '../judge.js';
import { answerReader, verdictOf } from './answer.js';
import { ask, type Outcome, type Question } from './ask.js';
import { LlmClient, type LlmOptions } from './client.js';
import type { ChatRequest } from './dialect.js';
import { EVIDENCE_INSTRUCTIONS, hasEvidence, withGroundedness } from './evidence.js';
import { fromRating } from './json-schema.js';
import { answerSchema, systemPrompt, userPrompt, userPromptWithEvidence } from './prompt.js';
import type { Rubric } from './rubric.js';
import { SESSION_SCHEMA, sessionAnswer, sessionPrompt, sessionSystemPrompt } from './session-prompt.js';

/** Part of the judge's id. Raise it with any change to how text is framed or ratings become scores. */
const SCORING_VERSION = 1;

/** After a context overflow, the text is not cut below this. A verdict on less would say little about the reply. */
const MIN_USEFUL_CHARS = 2000;

const PROBE = { input_text: 'What is two plus two?', output_text: 'Four.', history: [], context: null };

interface LlmJudgeOptions extends LlmOptions {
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
  const plain = {
    system: systemPrompt(rubric),
    schema: answerSchema(rubric),
    answer: answerReader(rubric),
    prompt: userPrompt,
  };
  const withEvidence = {
    system: `${plain.system}\n\n${EVIDENCE_INSTRUCTIONS}`,
    schema: withGroundedness(plain.schema),
    answer: answerReader(rubric, true),
    prompt: userPromptWithEvidence,
  };
  const formFor = (exchange: Exchange): typeof withEvidence =>
    hasEvidence(exchange, rubric) ? withEvidence : plain;
  const requestOf = ({ system, schema }: typeof withEvidence, user: string): ChatRequest => ({
    system,
    user,
    schema,
    maxTokens,
    logprobs: true,
  });
  const llm = new LlmClient(options, requestOf(plain, userPrompt(PROBE, maxInputChars).text), context);
  const ofSessions = { system: sessionSystemPrompt(rubric), schema: SESSION_SCHEMA };

  /** Asks about a text that `fitted` fits into a number of characters. */
  async function askAbout<T>(
    fitted: (budget: number) => { text: string; truncated: boolean },
    {
      request,
      ...question
    }: Pick<Question<T>, 'answer' | 'priority'> & { request: (user: string) => ChatRequest },
    signal: AbortSignal,
  ): Promise<Outcome<T> & { truncated?: boolean }> {
    const whole = fitted(maxInputChars);
    // After a context overflow, halve the text's actual size. Halving the limit might not shorten it.
    const size = Math.min(maxInputChars, whole.text.length);
    const promptAt = (share: number): typeof whole =>
      share === 1 ? whole : fitted(Math.floor(size * share));
    const outcome = await ask(
      llm,
      { ...question, request: (share) => request(promptAt(share).text), minShare: MIN_USEFUL_CHARS / size },
      signal,
    );
    return outcome.kind === 'failed' ? outcome : { ...outcome, truncated: promptAt(outcome.share).truncated };
  }

  const judge: Judge = {
    id: judgeId('llm', model, {
      system: plain.system,
      schema: plain.schema,
      threshold: rubric.threshold,
      version: SCORING_VERSION,
      ...(rubric.tool_evidence && { tool_evidence: true }),
      ...(options.extraBody && { extra_body: options.extraBody }),
    }),
    remote: true,
    promptFor(exchange) {
      const { system, schema, prompt } = formFor(exchange);
      return { system, user: prompt(exchange, maxInputChars).text, schema };
    },
    async judge(exchange, signal) {
      const form = formFor(exchange);
      const question = {
        answer: form.answer,
        priority: 'live' as const,
        request: (user: string) => requestOf(form, user),
      };
      const outcome = await askAbout((budget) => form.prompt(exchange, budget), question, signal);
      if (outcome.kind === 'failed') return outcome;
      const verdict = verdictOf(outcome.answer, outcome.tokens, rubric, exchange.leakedSecret);
      return { kind: 'verdict', verdict, truncated: outcome.truncated, usage: outcome.usage };
    },
    sessionPromptFor: (turns) => ({ ...ofSessions, user: sessionPrompt(turns, maxInputChars).text }),
    async judgeSession(turns, signal) {
      // Replies go first, because a session's verdict is late anyway.
      const request = (user: string): ChatRequest => ({ ...ofSessions, user, maxTokens, logprobs: false });
      const outcome = await askAbout(
        (budget) => sessionPrompt(turns, budget),
        { answer: sessionAnswer, priority: 'background', request },
        signal,
      );
      if (outcome.kind === 'failed') return outcome;
      const { answer, truncated = false, usage } = outcome;
      const wentBadly = answer.resolution !== null && answer.resolution < 4;
      return {
        ...{ kind: 'verdict', summary: answer.summary, truncated, usage },
        resolution: answer.resolution === null ? null : fromRating(answer.resolution),
        cause: wentBadly ? (answer.cause ?? 'other') : null,
        failedTurn: wentBadly && answer.failed_reply ? answer.failed_reply - 1 : null,
      };
    },
  };
  return { judge, llm };
}

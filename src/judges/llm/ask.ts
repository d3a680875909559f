import { isDeepStrictEqual } from 'node:util';
import type { z } from 'zod';
import type { Priority } from '../../platform/remote/rate-limiter.js';
import type { Failure } from '../../platform/remote/remote-service.js';
import { addUsage, type Usage } from '../judge.js';
import type { LlmClient } from './client.js';
import type { Tokens } from './completion.js';
import type { ChatRequest } from './dialect.js';
import { answerObjects } from './embedded-json.js';

const MAX_ATTEMPTS = 3;
const MAX_CAP_DOUBLINGS = 2;

export interface Question<T> {
  /** Builds the request. `share` scales the size limit of the judged text, and halves after each overflow. */
  request: (share: number) => ChatRequest;
  /** The smallest share that is still worth judging. If unset, the text cannot be shortened. */
  minShare?: number;
  answer: z.ZodType<T>;
  priority: Priority;
}

export type Outcome<T> = (
  { kind: 'answered'; answer: T; tokens: Tokens | undefined; share: number } | Failure
) & {
  usage?: Usage;
};

/** Asks the model, and retries if the answer is invalid or the prompt is too long. Usage sums all the calls. */
export async function ask<T>(
  client: LlmClient,
  question: Question<T>,
  signal: AbortSignal,
): Promise<Outcome<T>> {
  let usage: Usage | undefined;
  let problem = '';
  let ranOutOfTokens = false;
  let remembered = client.capDoublings;
  for (let attempts = 0, share = 1; attempts < MAX_ATTEMPTS;) {
    const request = question.request(share);
    // A retry says what was wrong, because at temperature 0 the same prompt would get the same answer.
    const note =
      problem &&
      `\n\nYour last answer could not be used (${problem}). Answer again, briefly and by the schema.`;
    const doublings = Math.min(MAX_CAP_DOUBLINGS, remembered + attempts);
    const maxTokens = request.maxTokens * 2 ** doublings;
    const called = await client.chat(
      { ...request, user: request.user + note, maxTokens },
      signal,
      question.priority,
    );
    if (called.kind === 'failed') return { ...called, usage };

    const reply = called.answer;
    usage = addUsage(usage, reply.usage);
    if (reply.kind === 'overflow') {
      // Some servers count the cap against the context. A cap that other questions raised goes before any text does.
      const { minShare = 1 } = question;
      if (remembered > 0 && reply.shareThatFits === undefined) remembered = 0;
      else if (share > minShare) share = Math.max(minShare, share * Math.min(0.5, reply.shareThatFits ?? 1));
      else return { kind: 'failed', reason: 'judge_refused', detail: reply.detail, usage };
      continue;
    }
    if (reply.kind === 'declined')
      return { kind: 'failed', reason: 'judge_refused', detail: reply.detail, usage };

    // An answer that was cut off may hold a draft, from thinking that has no tags. Only one that begins with its JSON is read.
    const mayBeDraft = reply.hitTokenLimit && !/^\s*(```\w*\s*)?\{/.test(reply.text);
    const read = readAnswer(mayBeDraft ? '' : reply.text, request.user, question.answer);
    if ('answer' in read) {
      if (ranOutOfTokens) client.capDoublings = Math.max(client.capDoublings, doublings);
      return { kind: 'answered', answer: read.answer, tokens: reply.tokens, share, usage };
    }
    ranOutOfTokens = reply.hitTokenLimit;
    problem = reply.hitTokenLimit ? 'it ran out of tokens' : read.problem;
    attempts += 1;
  }
  return {
    kind: 'failed',
    reason: 'judge_invalid',
    detail: `No valid answer in ${MAX_ATTEMPTS} tries: ${problem}`,
    usage,
  };
}

function readAnswer<T>(
  reply: string,
  shown: string,
  schema: z.ZodType<T>,
): { answer: T } | { problem: string } {
  const parsed = answerObjects(reply, shown).map(({ value }) => schema.safeParse(value));
  const [first, ...others] = parsed.filter((one) => one.success);
  if (first) {
    const agree = others.every(({ data }) => isDeepStrictEqual(data, first.data));
    return agree ? { answer: first.data } : { problem: 'it held several different answers' };
  }
  const issue = parsed.at(-1)?.error?.issues[0];
  return {
    problem: issue ? `${issue.path.join('.')}: ${issue.message}` : 'it held no JSON object of its own',
  };
}

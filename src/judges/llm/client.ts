import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { isJsonObject } from '../../contract/json.js';
import type { Priority } from '../../remote/rate-limiter.js';
import { RemoteError } from '../../remote/remote-error.js';
import {
  RemoteService,
  type Answered,
  type Attempt,
  type CallPolicy,
  type RemoteContext,
} from '../../remote/remote-service.js';
import type { Usage } from '../judge.js';
import { fallbackFor, FULL_DIALECT, type ChatRequest, type Dialect } from './dialect.js';
import { Endpoint } from './endpoint.js';
import { RequestEncoder } from './request-encoder.js';
import { classifyError } from './server-errors.js';
import type { TokenBudget } from './token-budget.js';

const BUDGET = 'token budget';
const CHARS_PER_TOKEN = 4;

/** There are five alternatives for every token, so only those of a rating are validated, when they are read. */
export type Tokens = { token: string; top_logprobs?: unknown }[];
const tokensSchema = z.custom<Tokens>(
  (tokens) =>
    Array.isArray(tokens) && tokens.every((one) => isJsonObject(one) && typeof one.token === 'string'),
);

const textOrParts = z.union([
  z.string(),
  z.array(z.object({ type: z.string(), text: z.string().optional() })),
]);
const completionSchema = z.object({
  choices: z.tuple(
    [
      z.object({
        finish_reason: z.string().nullish(),
        message: z.object({ content: textOrParts.nullish(), refusal: z.string().nullish() }).nullish(),
        logprobs: z.object({ content: tokensSchema }).optional().catch(undefined),
      }),
    ],
    z.unknown(),
  ),
  usage: z
    .object({ prompt_tokens: z.int().min(0), completion_tokens: z.int().min(0) })
    .optional()
    .catch(undefined),
});

export type Reply =
  | {
      kind: 'text';
      text: string;
      tokens: Tokens | undefined;
      hitTokenLimit: boolean;
      usage: Usage | undefined;
    }
  | { kind: 'declined'; detail: string; usage: Usage | undefined }
  | { kind: 'overflow'; detail: string };

export interface LlmOptions {
  url: string;
  model: string;
  apiKey: string | undefined;
  callPolicy: CallPolicy;
  budget?: TokenBudget;
}

/** All calls to the judge's server go through this client, so they share its rate limits and token budget. */
export class LlmClient {
  readonly service: RemoteService;
  /** How many times the cap on an answer's tokens had to be doubled for this model. Later questions start there. */
  capDoublings = 0;
  readonly #endpoint: Endpoint;
  readonly #encoder: RequestEncoder;
  #dialect = FULL_DIALECT;

  /** `probe` is used to detect outages. It should resemble a real request, and succeed on any working server. */
  constructor(
    private readonly options: LlmOptions,
    probe: ChatRequest,
    private readonly context: RemoteContext,
  ) {
    this.#endpoint = new Endpoint(options.url, '/chat/completions', options.apiKey);
    this.#encoder = new RequestEncoder(options.model);
    const ask: Attempt<unknown> = async (signal) => {
      const reply = await this.#complete(probe, signal);
      if (reply.kind === 'overflow')
        throw new RemoteError('outage', `its context is too small for the prompt: ${reply.detail}`);
    };
    this.service = new RemoteService("The judge's server", options.callPolicy, ask, context);
  }

  async chat(
    request: ChatRequest,
    signal: AbortSignal,
    priority: Priority = 'live',
  ): Promise<Answered<Reply>> {
    const { budget, callPolicy } = this.options;
    while (budget?.isSpent()) {
      const detail = `The daily budget of ${budget.tokensPerDay} tokens is spent. It renews at 00:00 UTC.`;
      this.context.health.report(BUDGET, detail);
      if (callPolicy.onOutage === 'fail')
        return { kind: 'failed', reason: 'judge_error', detail, outage: true };
      await sleep(callPolicy.retryBaseMs, undefined, { signal });
    }
    this.context.health.clear(BUDGET);
    return this.service.call((attempt) => this.#complete(request, attempt), signal, priority);
  }

  async #complete(request: ChatRequest, signal: AbortSignal): Promise<Reply> {
    // An error can name a parameter yet be caused by one event, so a fallback is kept only if it succeeds.
    let changes: Partial<Dialect> | undefined;
    for (;;) {
      const dialect = changes ? { ...this.#dialect, ...changes } : this.#dialect;
      const body = this.#encoder.encode(request, dialect);
      const answer = await this.#endpoint.post(body, signal);
      if (answer.kind === 'answer') {
        if (changes) this.#remember(changes);
        return this.#read(answer.value, () => body.toString().length);
      }
      const { fault, overflow, refusal } = classifyError(answer, this.options.apiKey, request.user);
      if (overflow) return { kind: 'overflow', detail: fault.message };
      const fallback = refusal === undefined ? undefined : fallbackFor(refusal, dialect);
      if (!fallback) throw fault;
      changes = { ...changes, ...fallback };
    }
  }

  #remember(changes: Partial<Dialect>): void {
    const before = this.#dialect;
    this.#dialect = { ...before, ...changes };
    if (JSON.stringify(before) === JSON.stringify(this.#dialect)) return;
    this.context.log.info(changes, "Adapted to parameters that the judge's server refuses");
  }

  #read(completion: unknown, requestChars: () => number): Reply {
    const { data } = completionSchema.safeParse(completion);
    if (!data) throw new RemoteError('transient', 'its answer is not a chat completion. Check JUDGE_URL.');
    const [{ message, finish_reason, logprobs }] = data.choices;
    const content = message?.content ?? '';
    const text =
      typeof content === 'string'
        ? content
        : content.map((part) => (part.type === 'text' ? part.text : '')).join('');
    const usage = data.usage && {
      input_tokens: data.usage.prompt_tokens,
      output_tokens: data.usage.completion_tokens,
    };
    this.options.budget?.spend(
      usage ? usage.input_tokens + usage.output_tokens : (requestChars() + text.length) / CHARS_PER_TOKEN,
    );

    // The refusal's text is left out, because it may describe the conversation.
    if (message?.refusal) return { kind: 'declined', detail: 'The judge declined to answer', usage };
    if (finish_reason === 'content_filter')
      return { kind: 'declined', detail: "A content filter stopped the judge's answer", usage };
    return {
      kind: 'text',
      text,
      tokens: logprobs?.content,
      hitTokenLimit: finish_reason === 'length',
      usage,
    };
  }
}

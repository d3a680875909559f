import { setTimeout as sleep } from 'node:timers/promises';
import OpenAI from 'openai';
import { z } from 'zod';
import type { Usage } from '../judge.js';
import { Fault } from '../remote/fault.js';
import type { Priority } from '../remote/gate.js';
import {
  RemoteService,
  type Answered,
  type Attempt,
  type Patience,
  type Surroundings,
} from '../remote/remote-service.js';
import { concessionTo, FULL_DIALECT, requestBody, type ChatRequest } from './dialect.js';
import { sortError } from './server-errors.js';
import type { TokenBudget } from './token-budget.js';

const BUDGET = 'token budget';
const CHARS_PER_TOKEN = 4;

const tokenSchema = z.object({ token: z.string(), logprob: z.number() });
const tokensSchema = z.array(z.object({ token: z.string(), top_logprobs: z.array(tokenSchema) }));
export type Tokens = z.infer<typeof tokensSchema>;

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
  | { kind: 'text'; text: string; tokens: Tokens | undefined; ranOut: boolean; usage: Usage | undefined }
  | { kind: 'declined'; detail: string; usage: Usage | undefined }
  | { kind: 'overflow'; detail: string };

export interface LlmOptions {
  url: string;
  model: string;
  apiKey: string | undefined;
  patience: Patience;
  budget?: TokenBudget;
}

export function openAiClient(url: string, apiKey: string | undefined): OpenAI {
  const { origin, pathname, searchParams } = new URL(url);
  // Each option is given, so that the OPENAI_ variables of another application change nothing.
  return new OpenAI({
    baseURL: origin + pathname,
    defaultQuery: Object.fromEntries(searchParams),
    apiKey: apiKey ?? 'none',
    organization: null,
    project: null,
    logLevel: 'off',
    maxRetries: 0,
    timeout: 2 ** 31 - 1,
  });
}

/** The one way to the judge's server, so that everything shares its limits and its budget. */
export class LlmClient {
  readonly service: RemoteService;
  readonly #openai: OpenAI;
  #dialect = FULL_DIALECT;

  /** `probe` is a request like the real ones, which any working server answers. */
  constructor(
    private readonly options: LlmOptions,
    probe: ChatRequest,
    private readonly surroundings: Surroundings,
  ) {
    this.#openai = openAiClient(options.url, options.apiKey);
    const ask: Attempt<unknown> = async (signal) => {
      const reply = await this.#complete(probe, signal);
      if (reply.kind === 'overflow')
        throw new Fault('outage', `its context is too small for the prompt: ${reply.detail}`);
    };
    this.service = new RemoteService("The judge's server", options.patience, ask, surroundings);
  }

  async chat(
    request: ChatRequest,
    signal: AbortSignal,
    priority: Priority = 'live',
  ): Promise<Answered<Reply>> {
    const { budget, patience } = this.options;
    while (budget?.isSpent()) {
      const detail = `The daily budget of ${budget.tokensPerDay} tokens is spent. It renews at 00:00 UTC.`;
      this.surroundings.health.report(BUDGET, detail);
      if (patience.onOutage === 'fail')
        return { kind: 'failed', reason: 'judge_error', detail, outage: true };
      await sleep(patience.retryBaseMs, undefined, { signal });
    }
    this.surroundings.health.clear(BUDGET);
    return this.service.call((attempt) => this.#complete(request, attempt), signal, priority);
  }

  async #complete(request: ChatRequest, signal: AbortSignal): Promise<Reply> {
    const { model, apiKey } = this.options;
    // A refusal can be about one event while it names a parameter, so a change is kept only once it has worked.
    let changes = {};
    for (;;) {
      const dialect = { ...this.#dialect, ...changes };
      const body = requestBody(model, request, dialect);
      let completion: unknown;
      try {
        completion = await this.#openai.chat.completions.create(body, { signal });
      } catch (error) {
        const { fault, overflow, refusal } = sortError(error, apiKey, request.user);
        if (overflow) return { kind: 'overflow', detail: fault.message };
        const concession = refusal === undefined ? undefined : concessionTo(refusal, dialect);
        if (!concession) throw fault;
        changes = { ...changes, ...concession };
        continue;
      }
      this.#remember(changes);
      return this.#read(completion, () => JSON.stringify(body).length);
    }
  }

  #remember(changes: object): void {
    const before = this.#dialect;
    this.#dialect = { ...before, ...changes };
    if (JSON.stringify(before) === JSON.stringify(this.#dialect)) return;
    this.surroundings.log.info(changes, "Adapted to parameters that the judge's server refuses");
  }

  #read(completion: unknown, requestChars: () => number): Reply {
    const { data } = completionSchema.safeParse(completion);
    if (!data) throw new Fault('transient', 'its answer is not a chat completion. Check JUDGE_URL.');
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

    // Its words are left out, since they retell the conversation.
    if (message?.refusal) return { kind: 'declined', detail: 'The judge declined to answer', usage };
    if (finish_reason === 'content_filter')
      return { kind: 'declined', detail: "A content filter stopped the judge's answer", usage };
    return { kind: 'text', text, tokens: logprobs?.content, ranOut: finish_reason === 'length', usage };
  }
}

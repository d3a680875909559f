import { setTimeout as sleep } from 'node:timers/promises';
import { signFrame } from '../../contract/framing.js';
import type { Priority } from '../../platform/remote/rate-limiter.js';
import { RemoteError } from '../../platform/remote/remote-error.js';
import {
  RemoteService,
  type Answered,
  type Attempt,
  type CallPolicy,
  type Failure,
  type RemoteContext,
} from '../../platform/remote/remote-service.js';
import { addUsage, estimateTokens, type Usage } from '../judge.js';
import { readCompletion, type Reply } from './completion.js';
import { ContextLimit } from './context-limit.js';
import { fallbackFor, FULL_DIALECT, RequestEncoder, type ChatRequest, type Dialect } from './dialect.js';
import { Endpoint } from './endpoint.js';
import { classifyError } from './server-errors.js';
import type { TokenBudget } from './token-budget.js';

const BUDGET = 'token budget';

export interface LlmOptions {
  url: string;
  model: string;
  apiKey: string | undefined;
  callPolicy: CallPolicy;
  budget?: TokenBudget | undefined;
  /** Parameters to add to each request. */
  extraBody?: object | undefined;
}

/** All calls to the judge's server go through this client, so they share its rate limits and token budget. */
export class LlmClient {
  readonly service: RemoteService;
  /** How many times the cap on an answer's tokens had to be doubled for this model. Later questions start there. */
  capDoublings = 0;
  readonly #endpoint: Endpoint;
  readonly #encoder: RequestEncoder;
  readonly #contextLimit = new ContextLimit();
  #dialect = FULL_DIALECT;
  #signingKey: (() => Promise<Buffer>) | undefined;
  #onUsage: ((usage: Usage) => void) | undefined;

  /** `probe` is used to detect outages. It should resemble a real request, and succeed on any working server. */
  constructor(
    private readonly options: LlmOptions,
    probe: ChatRequest,
    private readonly context: RemoteContext,
  ) {
    this.#endpoint = new Endpoint(options.url, '/chat/completions', options.apiKey);
    this.#encoder = new RequestEncoder(options.model, options.extraBody);
    const ask: Attempt<unknown> = async (signal) => {
      const reply = await this.#complete(await this.#signed(probe), signal);
      if (reply.kind === 'overflow')
        throw new RemoteError('outage', `its context is too small for the prompt: ${reply.detail}`);
    };
    this.service = new RemoteService("The judge's server", options.callPolicy, ask, context);
  }

  /** From now on, requests are signed, so that they are recognised if a gateway's log brings them back. */
  signWith(askForKey: () => Promise<Buffer>): void {
    let key: Promise<Buffer> | undefined;
    this.#signingKey = () => (key ??= askForKey());
  }

  /** `listener` is told of every call, also of those that belong to no result. */
  onUsage(listener: (usage: Usage) => void): void {
    this.#onUsage = listener;
  }

  async chat(given: ChatRequest, signal: AbortSignal, priority: Priority = 'live'): Promise<Answered<Reply>> {
    const request = await this.#signed(given);
    const called = await this.#call(request, signal, priority);
    if (called.kind === 'failed' || !called.answer.usage) return called;

    const { input_tokens: counted } = called.answer.usage;
    let usage: Usage | undefined = called.answer.usage;
    let failure: Failure | undefined;
    const shareThatFits = await this.#contextLimit.shareThatFits(request, counted, async (test) => {
      const tested = await this.#call(test, signal, priority);
      const used = tested.kind === 'answered' ? tested.answer.usage : undefined;
      usage = addUsage(usage, used);
      if (tested.kind === 'failed' && tested.reason === 'judge_error') failure = tested;
      return failure ? NaN : used?.input_tokens;
    });
    if (failure) return failure;
    if (shareThatFits === undefined) return { kind: 'answered', answer: { ...called.answer, usage } };
    const detail = `The judge's server reads only ${counted} tokens of a prompt. Give it a larger context.`;
    return { kind: 'answered', answer: { kind: 'overflow', detail, shareThatFits, usage } };
  }

  async #signed(request: ChatRequest): Promise<ChatRequest> {
    return this.#signingKey
      ? { ...request, user: signFrame(request.user, await this.#signingKey()) }
      : request;
  }

  async #call(request: ChatRequest, signal: AbortSignal, priority: Priority): Promise<Answered<Reply>> {
    const { budget, callPolicy } = this.options;
    const most = (): number =>
      estimateTokens(this.#encoder.encode(request, this.#dialect).length) + request.maxTokens;
    let release;
    while (budget && !(release = await budget.reserve(most(), signal))) {
      const detail = `The daily budget of ${budget.tokensPerDay} tokens is spent. It renews at 00:00 UTC.`;
      this.context.health.report(BUDGET, detail);
      if (callPolicy.onOutage === 'fail')
        return { kind: 'failed', reason: 'judge_error', detail, outage: true };
      await sleep(callPolicy.retryBaseMs, undefined, { signal });
    }
    this.context.health.clear(BUDGET);
    return this.service
      .call((attempt) => this.#complete(request, attempt), signal, priority)
      .finally(release);
  }

  async #complete(request: ChatRequest, signal: AbortSignal): Promise<Reply> {
    // An error can name a parameter yet be caused by one event, so a fallback is kept only if it succeeds.
    let changes: Partial<Dialect> | undefined;
    for (;;) {
      const dialect = changes ? { ...this.#dialect, ...changes } : this.#dialect;
      const body = this.#encoder.encode(request, dialect);
      const estimate = (output_tokens: number): Usage => ({
        input_tokens: estimateTokens(body.length),
        output_tokens,
      });
      const answer = await this.#endpoint.post(body, signal).catch((error: unknown) => {
        // A server bills a call that we have stopped waiting for.
        if (signal.aborted) this.#spend(estimate(0));
        throw error;
      });
      if (answer.kind === 'answer') {
        if (changes) this.#remember(changes);
        const reply = readCompletion(answer.value);
        this.#spend(reply.usage ?? estimate(estimateTokens(reply.kind === 'text' ? reply.text.length : 0)));
        return reply;
      }
      const { fault, overflow, invalidAnswer, refusal } = classifyError(
        answer,
        this.options.apiKey,
        request.user,
      );
      if (invalidAnswer) {
        this.#spend(estimate(request.maxTokens));
        return { kind: 'text', text: '', hitTokenLimit: true };
      }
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

  #spend(usage: Usage): void {
    this.options.budget?.spend(usage.input_tokens + usage.output_tokens);
    this.#onUsage?.(usage);
  }
}

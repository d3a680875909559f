import { z } from 'zod';
import type { Priority } from '../../platform/remote/rate-limiter.js';
import { RemoteError } from '../../platform/remote/remote-error.js';
import { RemoteService, type Answered, type RemoteContext } from '../../platform/remote/remote-service.js';
import { estimateTokens } from '../judge.js';
import type { LlmOptions } from './client.js';
import { Endpoint } from './endpoint.js';
import { classifyError } from './server-errors.js';
import type { TokenBudget } from './token-budget.js';

const PROBE = ['probe'];

const answerSchema = z.object({
  data: z.array(z.object({ index: z.int().default(0), embedding: z.array(z.number()).min(1) })),
  usage: z.object({ prompt_tokens: z.number() }).optional().catch(undefined),
});

/** An OpenAI-compatible `/embeddings` endpoint. */
export class Embeddings {
  readonly #endpoint: Endpoint;
  readonly #service: RemoteService;

  constructor(
    /** `backgroundBudget` keeps a backlog of subjects from spending what replies need. */
    readonly options: LlmOptions & { backgroundBudget?: TokenBudget | undefined },
    private readonly context: RemoteContext,
  ) {
    this.#endpoint = new Endpoint(options.url, '/embeddings', options.apiKey);
    this.#service = new RemoteService(
      'The embedding server',
      options.callPolicy,
      (signal) => this.#request(PROBE, signal, []),
      context,
    );
  }

  /** Returns a vector for each text, or undefined for a text that the server refuses. Rejects in an outage. */
  async embed(texts: string[], signal: AbortSignal, priority: Priority): Promise<(number[] | undefined)[]> {
    const { budget, backgroundBudget } = this.options;
    const budgets = [budget, priority === 'background' ? backgroundBudget : undefined];
    if (budgets.some((one) => one?.isSpent()))
      throw new Error(
        'The daily budget of tokens is spent, or the part of it that embeddings may use. It renews at 00:00 UTC.',
      );
    const call = (input: string[]): Promise<Answered<number[][]>> =>
      this.#service.call((attempt) => this.#request(input, attempt, budgets), signal, priority);
    const outcome = await call(texts);
    if (outcome.kind === 'answered') return outcome.answer;
    // A service that pauses in an outage has already checked that the server answers other requests.
    if (this.options.callPolicy.onOutage === 'fail' && (await call(PROBE)).kind === 'failed')
      throw new Error(outcome.detail);
    if (texts.length === 1) {
      this.context.log.warn(`One text gets no vector. ${outcome.detail}`);
      return [undefined];
    }
    // The error does not say which text is at fault, so each half is tried by itself.
    const half = Math.ceil(texts.length / 2);
    return [
      ...(await this.embed(texts.slice(0, half), signal, priority)),
      ...(await this.embed(texts.slice(half), signal, priority)),
    ];
  }

  async #request(
    input: string[],
    signal: AbortSignal,
    budgets: readonly (TokenBudget | undefined)[],
  ): Promise<number[][]> {
    const { model, apiKey } = this.options;
    const body = Buffer.from(JSON.stringify({ model, input, encoding_format: 'float' }));
    const answer = await this.#endpoint.post(body, signal);
    if (answer.kind === 'error') throw classifyError(answer, apiKey, input.join(' ')).fault;
    const { data: vectors, usage } = answerSchema.safeParse(answer.value).data ?? {};
    for (const budget of budgets) budget?.spend(usage?.prompt_tokens ?? estimateTokens(input.join().length));
    if (vectors?.length !== input.length)
      throw new RemoteError('transient', 'its answer is not one vector for each text');
    return vectors.toSorted((a, b) => a.index - b.index).map(({ embedding }) => embedding);
  }
}

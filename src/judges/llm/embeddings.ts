import type OpenAI from 'openai';
import { z } from 'zod';
import type { Priority } from '../../remote/rate-limiter.js';
import { RemoteError } from '../../remote/remote-error.js';
import { RemoteService, type RemoteContext } from '../../remote/remote-service.js';
import { openAiClient, type LlmOptions } from './client.js';
import { classifyError } from './server-errors.js';

const answerSchema = z.object({
  data: z.array(z.object({ index: z.int().default(0), embedding: z.array(z.number()).min(1) })),
});

/** An OpenAI-compatible `/embeddings` endpoint. */
export class Embeddings {
  readonly #openai: OpenAI;
  readonly #service: RemoteService;

  constructor(
    readonly options: Omit<LlmOptions, 'budget'>,
    context: RemoteContext,
  ) {
    this.#openai = openAiClient(options.url, options.apiKey);
    this.#service = new RemoteService(
      'The embedding server',
      options.callPolicy,
      (signal) => this.#request(['probe'], signal),
      context,
    );
  }

  async embed(texts: string[], signal: AbortSignal, priority: Priority): Promise<number[][]> {
    const outcome = await this.#service.call((attempt) => this.#request(texts, attempt), signal, priority);
    if (outcome.kind === 'failed') throw new Error(outcome.detail);
    return outcome.answer;
  }

  async #request(input: string[], signal: AbortSignal): Promise<number[][]> {
    const { model, apiKey } = this.options;
    // By default the library asks for base64, which some servers ignore.
    const answer = await this.#openai.embeddings
      .create({ model, input, encoding_format: 'float' }, { signal })
      .catch((error: unknown) => {
        throw classifyError(error, apiKey, input.join(' ')).fault;
      });
    const vectors = answerSchema.safeParse(answer).data?.data;
    if (vectors?.length !== input.length)
      throw new RemoteError('transient', 'its answer is not one vector for each text');
    return vectors.toSorted((a, b) => a.index - b.index).map(({ embedding }) => embedding);
  }
}

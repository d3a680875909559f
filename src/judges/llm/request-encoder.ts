import { randomUUID } from 'node:crypto';
import { requestBody, type ChatRequest, type Dialect } from './dialect.js';

/** A request's JSON, on either side of the judged text. */
interface Template extends Omit<ChatRequest, 'user'> {
  dialect: Dialect;
  before: Buffer;
  after: Buffer;
}

/**
 * Turns requests into JSON. The prompt and the schema are most of a request, and are the same from one event
 * to the next, so they are encoded once for each kind of question.
 */
export class RequestEncoder {
  readonly #bySchema = new WeakMap<object, Template>();

  constructor(
    private readonly model: string,
    private readonly extraBody?: object,
  ) {}

  encode(request: ChatRequest, dialect: Dialect): Buffer {
    const { before, after } = this.#templateFor(request, dialect);
    return Buffer.concat([before, Buffer.from(JSON.stringify(request.user)).subarray(1, -1), after]);
  }

  #templateFor(request: ChatRequest, dialect: Dialect): Template {
    const { system, schema, maxTokens, logprobs } = request;
    const last = this.#bySchema.get(schema);
    if (
      last?.dialect === dialect &&
      last.system === system &&
      last.maxTokens === maxTokens &&
      last.logprobs === logprobs
    )
      return last;
    const marker = randomUUID();
    const json = JSON.stringify(
      requestBody(this.model, { ...request, user: marker }, dialect, this.extraBody),
    );
    const [before = '', after = ''] = json.split(marker);
    const template = {
      system,
      schema,
      maxTokens,
      logprobs,
      dialect,
      before: Buffer.from(before),
      after: Buffer.from(after),
    };
    this.#bySchema.set(schema, template);
    return template;
  }
}

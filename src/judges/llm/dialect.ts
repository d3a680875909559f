import { randomUUID } from 'node:crypto';
export interface ChatRequest {
  system: string;
  user: string;
  /** The JSON Schema of the answer. */
  schema: Record<string, unknown>;
  maxTokens: number;
  logprobs: boolean;
}

/** The request parameters that a server supports. When it rejects one, the client falls back and remembers. */
export interface Dialect {
  temperature: boolean;
  logprobs: boolean;
  cap: 'max_tokens' | 'max_completion_tokens' | 'none';
  format: 'json_schema' | 'json_object' | 'none';
  systemRole: boolean;
}

/** `max_tokens` is tried first, because older servers silently ignore `max_completion_tokens`. */
export const FULL_DIALECT: Dialect = {
  temperature: true,
  logprobs: true,
  cap: 'max_tokens',
  format: 'json_schema',
  systemRole: true,
};

export function requestBody(
  model: string,
  request: ChatRequest,
  dialect: Dialect,
  extra: object = {},
): object {
  const { schema, user, maxTokens } = request;
  // Some servers accept `response_format` and ignore it, so the prompt carries the schema too.
  const system = `${request.system}\n\nAnswer with one JSON object and nothing else, following this schema:\n${JSON.stringify(schema)}`;
  const formats = {
    json_schema: { type: 'json_schema', json_schema: { name: 'answer', strict: true, schema } },
    json_object: { type: 'json_object' },
    none: undefined,
  } as const;
  const body = {
    model,
    // Some gateways stream unless they are told not to.
    stream: false,
    messages: dialect.systemRole
      ? [
          { role: 'system', content: system },
          { role: 'user', content: user },
        ]
      : [{ role: 'user', content: `${system}\n\n${user}` }],
    response_format: formats[dialect.format],
    ...(dialect.temperature && { temperature: 0 }),
    ...(dialect.cap !== 'none' && { [dialect.cap]: maxTokens }),
    // Azure allows no more than five.
    ...(dialect.logprobs && request.logprobs && { logprobs: true, top_logprobs: 5 }),
    ...extra,
  };
  return Object.fromEntries(Object.entries<unknown>(body).filter(([, value]) => value !== null));
}

/** Returns the fallback to try, if the server's error names a parameter that was sent. */
export function fallbackFor(refusal: string, sent: Dialect): Partial<Dialect> | undefined {
  if (sent.logprobs && /logprobs/i.test(refusal)) return { logprobs: false };
  if (sent.temperature && /\btemperature\b/i.test(refusal)) return { temperature: false };
  if (sent.format !== 'none' && /response_format|json_schema|json_object|structured output/i.test(refusal)) {
    return { format: sent.format === 'json_schema' ? 'json_object' : 'none' };
  }
  if (sent.cap !== 'none' && refusal.includes(sent.cap)) {
    return { cap: sent.cap === 'max_tokens' ? 'max_completion_tokens' : 'none' };
  }
  if (sent.systemRole && /\bsystem\b.*\b(role|message|instruction)|\brole\b.*\bsystem\b/i.test(refusal))
    return { systemRole: false };
  return undefined;
}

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

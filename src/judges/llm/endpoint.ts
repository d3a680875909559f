import type { IncomingHttpHeaders } from 'node:http';
import { isJsonObject } from '../../contract/json.js';
import { httpRequest } from '../../platform/remote/http-request.js';

/** The status that stands for an error whose code is not an HTTP status. Such an error is retried. */
const BAD_GATEWAY = 502;

/** An error that the server sent. `error` is its JSON, or its text if it is not JSON. */
export interface ErrorAnswer {
  kind: 'error';
  status: number;
  error: unknown;
  headers?: IncomingHttpHeaders;
}

/** One route of an OpenAI-compatible server, such as `/chat/completions`. */
export class Endpoint {
  readonly #url: URL;
  readonly #headers: Record<string, string>;

  /** A query in `baseUrl`, such as Azure's `api-version`, is sent with every request. */
  constructor(baseUrl: string, route: string, apiKey: string | undefined) {
    const { origin, pathname, search } = new URL(baseUrl);
    this.#url = new URL(origin + pathname.replace(/\/$/, '') + route + search);
    this.#headers = { authorization: `Bearer ${apiKey ?? 'none'}` };
  }

  /** Sends JSON. Rejects with a RemoteError if no response arrives. */
  async post(body: Buffer, signal: AbortSignal): Promise<{ kind: 'answer'; value: unknown } | ErrorAnswer> {
    const { status, headers, text } = await httpRequest(
      { url: this.#url, headers: this.#headers, body },
      signal,
    );
    const value = jsonOrText(text);
    if (status < 300) return errorInAnswer(value) ?? { kind: 'answer', value };
    // Most servers send `{ error }`. Gemini puts that in an array, and Bedrock sends `{ message }`.
    const [first] = [value].flat();
    return {
      kind: 'error',
      status,
      headers,
      error: isJsonObject(first) && first.error ? first.error : first,
    };
  }
}

function jsonOrText(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/** OpenRouter sends a provider's error with status 200, in the body or in a choice. Its `code` counts as the status. */
function errorInAnswer(body: unknown): ErrorAnswer | undefined {
  if (!isJsonObject(body)) return undefined;
  const first: unknown = Array.isArray(body.choices) ? body.choices[0] : body.choices;
  const choice = isJsonObject(first) ? first : {};
  const error: unknown =
    body.error ?? choice.error ?? (choice.finish_reason === 'error' && 'The model stopped with an error');
  if (!error) return undefined;
  const code = isJsonObject(error) ? Number(error.code) : NaN;
  return { kind: 'error', status: code >= 400 && code < 600 ? code : BAD_GATEWAY, error };
}

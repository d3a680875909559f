import OpenAI, { APIError } from 'openai';
import { isJsonObject } from '../../contract/json.js';

/** The status that stands for an error whose code is not an HTTP status. Such an error is retried. */
const BAD_GATEWAY = 502;

/**
 * The library reads an error only from a body of the form `{ error }`, and discards any other JSON. Gemini
 * puts that body in an array, and Bedrock sends `{ message }`.
 */
class CompatibleClient extends OpenAI {
  protected override makeStatusError(
    status: number,
    body: unknown,
    message: string | undefined,
    headers: Headers,
  ): APIError {
    const [first] = [body].flat();
    const error = isJsonObject(first) && first.error ? first.error : first;
    return super.makeStatusError(status, { error }, message, headers);
  }
}

export function openAiClient(url: string, apiKey: string | undefined): OpenAI {
  const { origin, pathname, searchParams } = new URL(url);
  // Every option is set explicitly, so that another application's OPENAI_ variables have no effect.
  return new CompatibleClient({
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

/**
 * Returns the body of a 200 answer, unless it holds an error. OpenRouter sends a provider's error that way, in
 * the body or in a choice. It is thrown as if its `code` had been the status.
 */
export function throwIfError(body: unknown): unknown {
  if (!isJsonObject(body)) return body;
  const [first] = [body.choices].flat();
  const choice = isJsonObject(first) ? first : {};
  const error: unknown =
    body.error ?? choice.error ?? (choice.finish_reason === 'error' && 'The model stopped with an error');
  if (!error) return body;
  const code = isJsonObject(error) ? Number(error.code) : NaN;
  throw APIError.generate(
    code >= 400 && code < 600 ? code : BAD_GATEWAY,
    { error },
    undefined,
    new Headers(),
  );
}

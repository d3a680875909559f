import { parseJson } from '../contract/json.js';
import { cutBeforeQuote } from './quotes.js';
import { connectionError, RemoteError, statusError } from './remote-error.js';
import type { ServiceToken } from './service-token.js';

export interface ServiceRequest {
  baseUrl: string;
  path: string;
  token: ServiceToken;
  headers?: Record<string, string>;
  /** The request is a POST if there is a body, and a GET otherwise. */
  body?: object;
}

/** Sends one JSON request, authenticated with a service token. Rejects with a RemoteError. */
export async function requestService(
  { baseUrl, path, token, headers, body }: ServiceRequest,
  signal: AbortSignal,
): Promise<unknown> {
  const request = {
    method: body ? 'POST' : 'GET',
    headers: { 'content-type': 'application/json', 'x-service-token': await token.get(), ...headers },
    body: JSON.stringify(body),
    signal,
  };
  let response: Response;
  let text: string;
  try {
    response = await fetch(baseUrl.replace(/\/$/, '') + path, request);
    text = await response.text();
  } catch (error) {
    throw connectionError(error);
  }
  if (response.status === 401 || response.status === 403) {
    token.discard();
    throw new RemoteError(
      'outage',
      `HTTP ${response.status}: it refuses our token. Check SERVICE_JWT_SECRET.`,
    );
  }
  // The body of a 422 echoes the request, including the conversation, so it is left out of the error.
  if (!response.ok)
    throw statusError(
      response.status,
      response.status === 422
        ? 'the request is not valid'
        : cutBeforeQuote(JSON.stringify(body ?? null), text),
      response.headers,
    );
  const answer = parseJson(text);
  if (answer.kind === 'unreadable') throw new RemoteError('transient', `its answer is ${answer.detail}`);
  return answer.value;
}

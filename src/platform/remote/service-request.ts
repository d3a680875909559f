import { parseJson } from '../../contract/json.js';
import { httpRequest } from './http-request.js';
import { cutBeforeQuote, RemoteError, statusError } from './remote-error.js';

interface ServiceRequest {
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
    url: new URL(baseUrl.replace(/\/$/, '') + path),
    headers: { 'x-service-token': await token.get(), ...headers },
    body: body && Buffer.from(JSON.stringify(body)),
  };
  const { text, ...response } = await httpRequest(request, signal);
  if (response.status === 401 || response.status === 403) {
    token.discard();
    throw new RemoteError(
      'outage',
      `HTTP ${response.status}: it refuses our token. Check SERVICE_JWT_SECRET.`,
    );
  }
  // The body of a 422 echoes the request, including the conversation, so it is left out of the error.
  if (response.status >= 300)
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

const LIFETIME_S = 24 * 3600;
const RENEW_AFTER_MS = 3_600_000;

/** Signs and caches the `X-Service-Token` JWT for the policy service and the Memory Service. */
export class ServiceToken {
  #current: { token: Promise<string>; signedAt: number } | undefined;

  constructor(private readonly secret: string) {}

  get(): Promise<string> {
    const now = Date.now();
    if (!this.#current || Math.abs(now - this.#current.signedAt) > RENEW_AFTER_MS) {
      const issuedAt = Math.floor(now / 1000);
      const token = import('jose').then(({ SignJWT }) =>
        new SignJWT({ serviceName: 'reflection-worker', type: 'service' })
          .setProtectedHeader({ alg: 'HS256', typ: 'JWT' })
          .setIssuedAt(issuedAt)
          .setExpirationTime(issuedAt + LIFETIME_S)
          .sign(Buffer.from(this.secret)),
      );
      this.#current = { token, signedAt: now };
    }
    return this.#current.token;
  }

  /** Drops the cached token after the service has rejected it, so that the next call signs a new one. */
  discard(): void {
    this.#current = undefined;
  }
}

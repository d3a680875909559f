import { isJsonObject, parseJson } from '../../../contract/json.js';
import { httpRequest } from '../../remote/http-request.js';
import { messageOf } from '../../runtime/errors.js';
import { sharedCall } from '../../runtime/shared-call.js';

const TIMEOUT_MS = 10_000;
/** A token is renewed when this share of its lifetime has passed, so that it never expires while in use. */
const RENEW_AFTER = 0.5;
/** For a token whose lifetime the server does not state. */
const ASSUMED_LIFETIME_S = 120;

export interface ClientCredentials {
  tokenUrl: string;
  clientId: string;
  clientSecret: string;
  scope?: string;
}

/** Gets access tokens by OAuth 2.0's client credentials grant (RFC 6749, section 4.4). All connections share one. */
export function tokenProvider(credentials: ClientCredentials): () => Promise<string> {
  let cached = { token: '', renewAt: 0 };
  const renew = sharedCall(async () => {
    const askedAt = Date.now();
    const { token, lifetimeS } = await requestToken(credentials).catch((error: unknown) => {
      throw new Error(`KAFKA_OAUTH_TOKEN_URL gave no token: ${messageOf(error)}`);
    });
    cached = { token, renewAt: askedAt + RENEW_AFTER * lifetimeS * 1000 };
    return token;
  });
  return () => (Date.now() < cached.renewAt ? Promise.resolve(cached.token) : renew());
}

async function requestToken({
  tokenUrl,
  clientId,
  clientSecret,
  scope,
}: ClientCredentials): Promise<{ token: string; lifetimeS: number }> {
  const basic = Buffer.from([clientId, clientSecret].map(encodeURIComponent).join(':')).toString('base64');
  const form = new URLSearchParams({ grant_type: 'client_credentials', ...(scope && { scope }) });
  const { status, text } = await httpRequest(
    {
      url: new URL(tokenUrl),
      headers: { authorization: `Basic ${basic}`, 'content-type': 'application/x-www-form-urlencoded' },
      body: Buffer.from(form.toString()),
      stopAtRedirect: true,
    },
    AbortSignal.timeout(TIMEOUT_MS),
  );
  const parsed = parseJson(text);
  const answer = parsed.kind === 'value' && isJsonObject(parsed.value) ? parsed.value : {};
  if (status >= 300)
    throw new Error(
      `HTTP ${status}${typeof answer.error === 'string' ? ` (${answer.error.slice(0, 50)})` : ''}`,
    );
  if (typeof answer.access_token !== 'string') throw new Error('its answer has no access_token');
  return { token: answer.access_token, lifetimeS: Number(answer.expires_in) || ASSUMED_LIFETIME_S };
}

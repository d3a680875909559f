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
      // It must not be a TypeError, as those of `fetch` are, since that would be taken for a bug.
      throw new Error(`KAFKA_OAUTH_TOKEN_URL gave no token: ${messageOf((error as Error).cause ?? error)}`);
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
  const response = await fetch(tokenUrl, {
    method: 'POST',
    headers: { authorization: `Basic ${basic}`, accept: 'application/json' },
    body: new URLSearchParams({ grant_type: 'client_credentials', ...(scope && { scope }) }),
    redirect: 'error',
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  const answer = ((await response.json().catch(() => null)) ?? {}) as Record<string, unknown>;
  if (!response.ok)
    throw new Error(
      `HTTP ${response.status}${typeof answer.error === 'string' ? ` (${answer.error.slice(0, 50)})` : ''}`,
    );
  if (typeof answer.access_token !== 'string') throw new Error('its answer has no access_token');
  return { token: answer.access_token, lifetimeS: Number(answer.expires_in) || ASSUMED_LIFETIME_S };
}

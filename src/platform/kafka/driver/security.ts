import { readFileSync } from 'node:fs';
import type { ConnectionOptions } from 'node:tls';
import { isJsonObject, parseJson } from '../../../contract/json.js';
import { httpRequest } from '../../remote/http-request.js';
import { messageOf } from '../../runtime/errors.js';
import { sharedCall } from '../../runtime/waiting.js';

type PasswordMechanism = 'plain' | 'scram-sha-256' | 'scram-sha-512';

export interface Security {
  ssl?: boolean | ConnectionOptions;
  sasl?:
    | { mechanism: PasswordMechanism; username: string; password: string }
    | {
        mechanism: 'oauthbearer';
        oauthBearerProvider: () => Promise<{ value: string; extensions?: Record<string, string> }>;
      };
}

type SecuritySettings = Partial<
  Record<
    | 'KAFKA_SSL_CA_FILE'
    | 'KAFKA_SSL_CERT_FILE'
    | 'KAFKA_SSL_KEY_FILE'
    | 'KAFKA_SASL_MECHANISM'
    | 'KAFKA_SASL_USERNAME'
    | 'KAFKA_SASL_PASSWORD'
    | 'KAFKA_OAUTH_TOKEN_URL'
    | 'KAFKA_OAUTH_SCOPE'
    | 'KAFKA_OAUTH_EXTENSIONS',
    string
  >
> & { KAFKA_SSL?: boolean };

/** If a file cannot be read, this throws an error that names the setting. */
export function securityOf(settings: SecuritySettings): Security {
  const pem = (name: `KAFKA_SSL_${'CA' | 'CERT' | 'KEY'}_FILE`): Buffer | undefined => {
    const path = settings[name];
    try {
      return path ? readFileSync(path) : undefined;
    } catch (error) {
      throw new Error(`${name}: ${(error as Error).message}`, { cause: error });
    }
  };
  const files = {
    ca: pem('KAFKA_SSL_CA_FILE'),
    cert: pem('KAFKA_SSL_CERT_FILE'),
    key: pem('KAFKA_SSL_KEY_FILE'),
  };
  return { ssl: (files.ca ?? files.cert) ? files : settings.KAFKA_SSL, sasl: saslOf(settings) };
}

function saslOf(settings: SecuritySettings): Security['sasl'] {
  const {
    KAFKA_SASL_USERNAME: username,
    KAFKA_SASL_PASSWORD: password = '',
    KAFKA_OAUTH_TOKEN_URL: tokenUrl,
  } = settings;
  if (!username) return undefined;
  if (!tokenUrl) {
    const mechanism = (settings.KAFKA_SASL_MECHANISM || 'plain').toLowerCase() as PasswordMechanism;
    return { mechanism, username, password };
  }
  const token = tokenProvider({
    tokenUrl,
    clientId: username,
    clientSecret: password,
    scope: settings.KAFKA_OAUTH_SCOPE,
  });
  const pairs = (settings.KAFKA_OAUTH_EXTENSIONS ?? '').matchAll(/([A-Za-z]+)=([^,\s]+)/g);
  const extensions = Object.fromEntries([...pairs].map(([, name = '', value = '']) => [name, value]));
  return {
    mechanism: 'oauthbearer',
    oauthBearerProvider: async () => ({ value: await token(), extensions }),
  };
}

const TIMEOUT_MS = 10_000;
/** A token is renewed when this share of its lifetime has passed, so that it never expires while in use. */
const RENEW_AFTER = 0.5;
/** For a token whose lifetime the server does not state. */
const ASSUMED_LIFETIME_S = 120;

interface ClientCredentials {
  tokenUrl: string;
  clientId: string;
  clientSecret: string;
  scope?: string;
}

/** Gets access tokens by OAuth 2.0's client credentials grant (RFC 6749, section 4.4). All connections share one. */
function tokenProvider(credentials: ClientCredentials): () => Promise<string> {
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

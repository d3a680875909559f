import { readFileSync } from 'node:fs';
import type { ConnectionOptions } from 'node:tls';
import { tokenProvider } from './oauth.js';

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

export type SecuritySettings = Partial<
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

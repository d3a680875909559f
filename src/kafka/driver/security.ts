import { readFileSync } from 'node:fs';
import type { ConnectionOptions } from 'node:tls';

export interface Security {
  ssl?: boolean | ConnectionOptions;
  sasl?: { mechanism: 'plain' | 'scram-sha-256' | 'scram-sha-512'; username: string; password: string };
}

export type SecuritySettings = Partial<
  Record<
    | 'KAFKA_SSL_CA_FILE'
    | 'KAFKA_SSL_CERT_FILE'
    | 'KAFKA_SSL_KEY_FILE'
    | 'KAFKA_SASL_MECHANISM'
    | 'KAFKA_SASL_USERNAME'
    | 'KAFKA_SASL_PASSWORD',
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
  const { KAFKA_SASL_USERNAME: username, KAFKA_SASL_PASSWORD: password = '' } = settings;
  const mechanism = (settings.KAFKA_SASL_MECHANISM || 'plain').toLowerCase() as NonNullable<
    Security['sasl']
  >['mechanism'];
  return {
    ssl: (files.ca ?? files.cert) ? files : settings.KAFKA_SSL,
    sasl: username ? { mechanism, username, password } : undefined,
  };
}

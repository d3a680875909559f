import { existsSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { parseEnv } from 'node:util';
import type { z } from 'zod';
import { topicNames } from '../../topology.js';
import { UsageError } from '../runtime/errors.js';
import { DEFINITIONS, type Definition } from './definitions.js';

export type Settings = { [Name in keyof typeof DEFINITIONS]: z.output<(typeof DEFINITIONS)[Name]['schema']> };

export type Environment = Record<string, string | undefined>;

/** Reads `.env` in the working directory, and lets the process's environment override it. */
export function readEnvironment(): Environment {
  const file = existsSync('.env')
    ? (parseEnv(readFileSync('.env', 'utf8').replace(/^\ufeff/, '')) as Environment)
    : {};
  return { ...file, ...process.env };
}

/** An empty value counts as unset. Messages name the setting and never its value, which may be a secret. */
export function parseSettings(environment: Environment): Settings {
  const values: Record<string, unknown> = {};
  const problems: string[] = [];
  for (const [name, { schema, fallback }] of Object.entries<Definition>(DEFINITIONS)) {
    const parsed = schema.safeParse(environment[name]?.trim() || fallback);
    if (parsed.success) values[name] = parsed.data;
    else problems.push(`${name} ${parsed.error.issues[0]?.message ?? 'is not valid'}`);
  }
  const settings = values as Settings;
  if (problems.length === 0) problems.push(...conflicts(settings));
  if (problems.length > 0) throw new UsageError(problems.join('\n'));
  return { ...settings, DATA_DIR: resolve(settings.DATA_DIR) };
}

/** In each pair, setting the first requires the second. */
const NEEDS: [keyof Settings, keyof Settings][] = [
  ['KAFKA_SASL_MECHANISM', 'KAFKA_SASL_USERNAME'],
  ['KAFKA_SASL_USERNAME', 'KAFKA_SASL_PASSWORD'],
  ['KAFKA_SASL_PASSWORD', 'KAFKA_SASL_USERNAME'],
  ['KAFKA_OAUTH_TOKEN_URL', 'KAFKA_SASL_USERNAME'],
  ['KAFKA_OAUTH_SCOPE', 'KAFKA_OAUTH_TOKEN_URL'],
  ['KAFKA_OAUTH_EXTENSIONS', 'KAFKA_OAUTH_TOKEN_URL'],
  ['KAFKA_SSL_CERT_FILE', 'KAFKA_SSL_KEY_FILE'],
  ['KAFKA_SSL_KEY_FILE', 'KAFKA_SSL_CERT_FILE'],
  ['JUDGE_URL', 'JUDGE_MODEL'],
  ['JUDGE_RUBRIC', 'JUDGE_URL'],
  ['POLICY_SERVICE_URL', 'SERVICE_JWT_SECRET'],
  ['MEMORY_SERVICE_URL', 'SERVICE_JWT_SECRET'],
  ['EMBEDDING_URL', 'EMBEDDING_MODEL'],
  ['JUDGE_INPUT_PRICE', 'JUDGE_OUTPUT_PRICE'],
  ['JUDGE_OUTPUT_PRICE', 'JUDGE_INPUT_PRICE'],
];

function* conflicts(settings: Settings): Generator<string> {
  for (const [set, needed] of NEEDS)
    if (settings[set] !== undefined && settings[needed] === undefined)
      yield `${set} is set, which needs ${needed}`;
  for (const name of [
    'JUDGE_URL',
    'EMBEDDING_URL',
    'POLICY_SERVICE_URL',
    'MEMORY_SERVICE_URL',
    'ALERT_WEBHOOK_URL',
    'KAFKA_OAUTH_TOKEN_URL',
  ] as const) {
    if (settings[name] && new URL(settings[name]).username) yield `${name} must not hold a user or password`;
  }
  const { KAFKA_SASL_MECHANISM: mechanism, KAFKA_OAUTH_TOKEN_URL: tokenUrl } = settings;
  if (mechanism === 'oauthbearer' && !tokenUrl)
    yield 'KAFKA_SASL_MECHANISM is oauthbearer, which needs KAFKA_OAUTH_TOKEN_URL';
  if (mechanism && mechanism !== 'oauthbearer' && tokenUrl)
    yield `KAFKA_OAUTH_TOKEN_URL is set, but KAFKA_SASL_MECHANISM is ${mechanism}`;
  if (settings.EMBEDDING_MODEL && !settings.EMBEDDING_URL && !settings.JUDGE_URL) {
    yield 'EMBEDDING_MODEL is set, which needs EMBEDDING_URL or JUDGE_URL';
  }
  if (settings.OUTPUT_FORMAT === 'avro' && !settings.SCHEMA_REGISTRY_URL) {
    yield 'OUTPUT_FORMAT is avro, which needs SCHEMA_REGISTRY_URL';
  }
  if (settings.CLICKHOUSE_URL && new URL(settings.CLICKHOUSE_URL).pathname !== '/') {
    yield 'CLICKHOUSE_URL must have no path: name the database in CLICKHOUSE_DATABASE';
  }
  const topics = [...Object.values(topicNames(settings)), settings.TOPIC_OTLP];
  const shared = topics.find((name, at) => topics.indexOf(name) !== at);
  if (shared) yield `Two TOPIC_ settings both name ${shared}, but each needs a different topic`;
}

export function requireBrokers({ KAFKA_BROKERS }: Settings): string[] {
  if (KAFKA_BROKERS?.length) return KAFKA_BROKERS;
  throw new UsageError('KAFKA_BROKERS is not set. For a Kafka on this machine, run `afterthought local up`.');
}

export const DEFAULT_PORT = 8710;

/** Where alerts link to. A command that serves no dashboard gives the address at which `run` would. */
export function dashboardUrl({ DASHBOARD_URL, PORT }: Settings, listeningAt?: string): string {
  return DASHBOARD_URL ?? listeningAt ?? `http://127.0.0.1:${PORT || DEFAULT_PORT}`;
}

/** Subjects need the requests' text, and a model to embed it. */
export function findsSubjects({
  SUBJECTS,
  KEEP_TEXT,
  EMBEDDING_MODEL,
  LOCAL_EMBEDDING_MODEL,
}: Settings): boolean {
  return SUBJECTS && KEEP_TEXT && (EMBEDDING_MODEL !== undefined || LOCAL_EMBEDDING_MODEL !== 'off');
}

// Every setting, with its default and its documentation. docs/settings.md is generated from this.
import type { z } from 'zod';
import { ANONYMOUS, MAX_ID_CHARS } from '../contract/interaction.js';
import { MEMORY_TYPES } from '../contract/verdict.js';
import { DEFAULT_TOPIC_PREFIX, TOPICS, type TopicSetting } from '../topology.js';
import * as kind from './kinds.js';

export interface Definition {
  schema: z.ZodType;
  fallback?: string;
  doc: string;
}

function setting<T>(
  schema: z.ZodType<T>,
  fallback: string,
  doc: string,
): Definition & { schema: z.ZodType<T> } {
  return { schema, fallback, doc };
}

function optional<T>(schema: z.ZodType<T>, doc: string): Definition & { schema: z.ZodType<T | undefined> } {
  return { schema: schema.optional(), doc };
}

const KAFKA = {
  KAFKA_BROKERS: optional(kind.listOf(kind.brokerAddress), '`host:port`, separated by commas.'),
  KAFKA_SSL: setting(kind.flag, 'false', 'Use TLS. Giving a CA or a certificate turns it on too.'),
  KAFKA_SSL_CA_FILE: optional(kind.text, "The PEM file to trust. Unset: Node's own authorities."),
  KAFKA_SSL_CERT_FILE: optional(kind.text, 'A client certificate, in PEM.'),
  KAFKA_SSL_KEY_FILE: optional(kind.text, "That certificate's key, in PEM."),
  KAFKA_SASL_MECHANISM: optional(
    kind.oneOf(['plain', 'scram-sha-256', 'scram-sha-512']),
    '`plain`, `scram-sha-256` or `scram-sha-512`. Unset: `plain`.',
  ),
  KAFKA_SASL_USERNAME: optional(kind.text, 'Turns SASL on.'),
  KAFKA_SASL_PASSWORD: optional(kind.text, "That user's password."),
  KAFKA_GROUP_PREFIX: optional(
    kind.kafkaName,
    'Starts every group and transactional id. Unset: `TOPIC_PREFIX`.',
  ),
  KAFKA_SESSION_TIMEOUT_MS: setting(
    kind.wholeNumber(2000, 1_800_000),
    '20000',
    "How long a dead worker's partitions wait for another.",
  ),
  START_FROM: setting(
    kind.startingPoint,
    'earliest',
    'Where a new group starts reading: `earliest`, `latest` or a time.',
  ),
  COMMIT_INTERVAL_MS: setting(
    kind.wholeNumber(10, 10_000),
    '100',
    'How often each partition commits its finished results.',
  ),
  SCHEMA_REGISTRY_URL: optional(
    kind.httpUrl,
    'A Confluent-compatible registry, for Avro. It may hold `user:password@`, percent-encoded.',
  ),
  OUTPUT_FORMAT: setting(
    kind.oneOf(['json', 'avro']),
    'json',
    '`json` or `avro`, for the topics that Afterthought writes.',
  ),
};

const TOPIC_NAMES = Object.fromEntries(
  Object.values(TOPICS).map(({ setting, suffix }) => [
    setting,
    optional(kind.kafkaName, `A name to use instead of \`<TOPIC_PREFIX>.${suffix}\`.`),
  ]),
) as Record<TopicSetting, ReturnType<typeof optional<string>>>;

const TOPIC_SETTINGS = {
  TOPIC_PREFIX: setting(kind.kafkaName, DEFAULT_TOPIC_PREFIX, 'Starts every topic name.'),
  ...TOPIC_NAMES,
  TOPIC_OTLP: optional(
    kind.kafkaName,
    "A collector's topic of OTLP JSON batches, which the `split` role turns into interactions.",
  ),
  CREATE_TOPICS: setting(
    kind.flag,
    'true',
    'Create missing topics, and widen the outputs to match the input.',
  ),
  TOPIC_PARTITIONS: setting(
    kind.wholeNumber(1, 10_000),
    '3',
    'For the input topic, if it has to be created.',
  ),
  TOPIC_REPLICATION_FACTOR: optional(
    kind.wholeNumber(1, 100),
    "For topics that are created. Unset: the broker's default.",
  ),
};

const INPUT = {
  FIELD_MAP: optional(
    kind.fieldMap,
    'Where our fields are in other JSON or columns, such as `input_text=chat.question,output_text=answers[0].text`.',
  ),
};

const STORE = {
  DATA_DIR: setting(kind.text, '.afterthought', 'Holds the embedded store and other local state.'),
  CLICKHOUSE_URL: optional(
    kind.httpUrl,
    'A ClickHouse server. It may hold `user:password@`, percent-encoded. Unset: embedded, under `DATA_DIR`.',
  ),
  CLICKHOUSE_DATABASE: setting(kind.sqlName, 'afterthought', 'Created if it is missing.'),
  WEEK_TIMEZONE: setting(
    kind.timeZone,
    'UTC',
    'Weeks start on Monday 00:00 here. A store keeps the first zone that wrote to it.',
  ),
  RETAIN_TEXT_DAYS: optional(
    kind.wholeNumber(1, 36_500),
    "After this, a row loses the conversation and the judge's words. Unset: never.",
  ),
  RETAIN_ROWS_DAYS: optional(
    kind.wholeNumber(1, 36_500),
    "This long after a week's end, its rows go. Its figures stay. Unset: never.",
  ),
  WEEK_GRACE_HOURS: setting(kind.numberBetween(0, 8760), '24', 'How long after its end a week stays open.'),
  AGGREGATE_INTERVAL_MS: setting(
    kind.wholeNumber(100, 86_400_000),
    '10000',
    'The rest after changed weeks are recomputed, for each second that took, and at least once. Alerts are checked every 3 intervals, and retention every 30.',
  ),
};

const JUDGE = {
  JUDGE_URL: optional(
    kind.httpUrl,
    'An OpenAI-compatible base URL, such as `http://127.0.0.1:11434/v1`. Unset: the built-in judge.',
  ),
  JUDGE_MODEL: optional(kind.text, 'Needed with `JUDGE_URL`.'),
  JUDGE_API_KEY: optional(kind.headerValue, 'Sent as a bearer token.'),
  JUDGE_RUBRIC: optional(
    kind.text,
    "A YAML or JSON file with the LLM judge's principles, threshold, guidance and criteria.",
  ),
  JUDGE_TIMEOUT_MS: setting(kind.wholeNumber(10, 300_000), '60000', 'For one call.'),
  JUDGE_MAX_WAIT_MS: setting(
    kind.wholeNumber(10, 86_400_000),
    '60000',
    'The cap on a wait that a server asks for by `Retry-After`.',
  ),
  JUDGE_OUTAGE: optional(
    kind.oneOf(['pause', 'fail']),
    '`pause` or `fail`. Unset: `pause` for the service, and `fail` for one-off commands.',
  ),
  JUDGE_MAX_INPUT_CHARS: setting(
    kind.wholeNumber(500, 10_000_000),
    '24000',
    'How much of a conversation the LLM judge is shown.',
  ),
  JUDGE_MAX_TOKENS: setting(
    kind.wholeNumber(16, 1_000_000),
    '1500',
    "The cap on the LLM judge's answer, with its thinking. Asking again doubles it.",
  ),
  POLICY_SERVICE_URL: optional(kind.httpUrl, 'A Noble-Spirit policy service, which then decides alignment.'),
  SERVICE_JWT_SECRET: optional(kind.text, 'Signs the token for the policy service and the Memory Service.'),
  JUDGE_CONCURRENCY: setting(kind.wholeNumber(1, 4096), '16', 'Judge calls in flight, per process.'),
};

const names = (doc: string): ReturnType<typeof optional<string[]>> => optional(kind.listOf(kind.text), doc);

const COST = {
  SAMPLE_RATE: setting(
    kind.numberBetween(0, 1),
    '1',
    'The share of events that are judged, picked by a hash of `event_id`.',
  ),
  INCLUDE_APPS: names('Judge only these apps, separated by commas.'),
  EXCLUDE_APPS: names('Never judge these apps.'),
  INCLUDE_MODELS: names('Judge only these models.'),
  EXCLUDE_MODELS: names('Never judge these models.'),
  JUDGE_REQUESTS_PER_MINUTE: optional(
    kind.wholeNumber(1, 10_000_000),
    'Per process. Calls are spaced evenly.',
  ),
  JUDGE_DAILY_TOKENS: optional(
    kind.wholeNumber(1, 1e15),
    'Per UTC day and `DATA_DIR`. Spending them counts as an outage.',
  ),
};

const META_KINDS = [...MEMORY_TYPES, 'reflection'] as const;

const LEARNING = {
  DISTILL_CRON: setting(kind.cronPattern, '0 2 * * *', 'When to distil, in `WEEK_TIMEZONE`, or `off`.'),
  META_CRON: setting(kind.cronPattern, '0 6 * * 1', 'When to meta-reflect on the week just ended, or `off`.'),
  META_MAX_USERS: setting(
    kind.wholeNumber(1, 10_000_000),
    '1000',
    'For a scheduled run. The most active go first.',
  ),
  META_ITEMS: setting(
    kind.wholeNumber(1, 100),
    '10',
    "How many of a user's newest insights and reflections are scored.",
  ),
  META_KINDS: setting(
    kind.listOf(kind.oneOf(META_KINDS)),
    META_KINDS.join(','),
    'The kinds that are scored.',
  ),
  INSIGHT_TTL_DAYS: setting(
    kind.wholeNumber(0, 36_500),
    '30',
    'How long an unpromoted insight lasts after its latest support. It applies from the next distillation.',
  ),
  EMBEDDING_MODEL: optional(kind.text, 'Compare lessons by this model. Unset: by hashed words.'),
  EMBEDDING_URL: optional(kind.httpUrl, 'The base URL for `/embeddings`. Unset: `JUDGE_URL`, with its key.'),
  EMBEDDING_API_KEY: optional(kind.headerValue, 'For `EMBEDDING_URL`.'),
  MERGE_SIMILARITY: optional(
    kind.numberBetween(0, 1),
    'The least cosine for a merge. Unset: 0.7 for hashed words, 0.55 for a model.',
  ),
  RECALL_SIMILARITY: optional(
    kind.numberBetween(0, 1),
    'The least cosine for recall. Unset: 0.3 for hashed words, 0.35 for a model.',
  ),
};

const OUTLETS = {
  ALERT_WEBHOOK_URL: optional(kind.httpUrl, 'Gets each alert as a JSON POST.'),
  MEMORY_SERVICE_URL: optional(
    kind.httpUrl,
    "NovaCoreAI's Memory Service, which then gets each completed reflection.",
  ),
};

const HTTP = {
  HOST: setting(
    kind.text,
    '127.0.0.1',
    'On any address but loopback, all but the health routes need `API_TOKEN`.',
  ),
  PORT: optional(
    kind.wholeNumber(0, 65_535),
    'Unset: 8710 or, if that is taken, a free port, which is logged.',
  ),
  API_TOKEN: optional(kind.headerValue, 'Asked for as a bearer token, or as the password in a browser.'),
  STALL_TIMEOUT_MS: setting(
    kind.wholeNumber(500, 86_400_000),
    '300000',
    'How long a group may have lag and no progress before `/readyz` fails.',
  ),
};

const PRIVACY = {
  KEEP_TEXT: setting(
    kind.flag,
    'true',
    "False: results keep scores and concerns, but neither the conversation nor the judge's words.",
  ),
  REDACT: optional(
    kind.listOf(kind.oneOf(['email', 'phone'])),
    '`email`, `phone` or both: masked besides keys, tokens and card numbers.',
  ),
  DEFAULT_USER_ID: setting(kind.text.max(MAX_ID_CHARS), ANONYMOUS, 'For events without a `user_id`.'),
};

const PROCESS = {
  DRAIN_TIMEOUT_MS: setting(
    kind.wholeNumber(0, 600_000),
    '20000',
    'How long SIGTERM waits for running judge calls.',
  ),
  LOG_LEVEL: optional(
    kind.oneOf(['debug', 'info', 'warn', 'error', 'silent']),
    '`debug`, `info`, `warn`, `error` or `silent`. Unset: `info` for `run`, and `warn` for other commands.',
  ),
};

export const SECTIONS = {
  Kafka: KAFKA,
  Topics: TOPIC_SETTINGS,
  Input: INPUT,
  Store: STORE,
  Judge: JUDGE,
  Cost: COST,
  Learning: LEARNING,
  Outlets: OUTLETS,
  Privacy: PRIVACY,
  HTTP,
  Process: PROCESS,
};

export const DEFINITIONS = {
  ...KAFKA,
  ...TOPIC_SETTINGS,
  ...INPUT,
  ...STORE,
  ...JUDGE,
  ...COST,
  ...LEARNING,
  ...OUTLETS,
  ...PRIVACY,
  ...HTTP,
  ...PROCESS,
};

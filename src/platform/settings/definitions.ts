// Every setting, with its default and its documentation. docs/settings.md is generated from this.
import type { z } from 'zod';
import { ANONYMOUS, MAX_ID_CHARS } from '../../contract/interaction.js';
import { MEMORY_TYPES } from '../../contract/verdict.js';
import { DEFAULT_TOPIC_PREFIX, TOPICS, type TopicSetting } from '../../topology.js';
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

export const DEFAULT_MODEL = 'Xenova/all-MiniLM-L6-v2';

const KAFKA = {
  KAFKA_BROKERS: optional(
    kind.listOf(kind.brokerAddress),
    'The bootstrap brokers, as `host:port` separated by commas.',
  ),
  KAFKA_SSL: setting(kind.flag, 'false', 'Use TLS. Giving a CA or a certificate turns it on too.'),
  KAFKA_SSL_CA_FILE: optional(
    kind.text,
    "A PEM file of the certificate authorities to trust. Unset: Node's built-in ones.",
  ),
  KAFKA_SSL_CERT_FILE: optional(kind.text, 'A client certificate, in PEM.'),
  KAFKA_SSL_KEY_FILE: optional(kind.text, "That certificate's key, in PEM."),
  KAFKA_SASL_MECHANISM: optional(
    kind.oneOf(['plain', 'scram-sha-256', 'scram-sha-512', 'oauthbearer']),
    '`plain`, `scram-sha-256`, `scram-sha-512` or `oauthbearer`. Unset: `oauthbearer` if `KAFKA_OAUTH_TOKEN_URL` is set, and otherwise `plain`.',
  ),
  KAFKA_SASL_USERNAME: optional(
    kind.text,
    'The SASL user name, or the OAuth client id. Setting it turns SASL on.',
  ),
  KAFKA_SASL_PASSWORD: optional(kind.text, "That user's password, or the OAuth client secret."),
  KAFKA_OAUTH_TOKEN_URL: optional(
    kind.httpUrl,
    'The token endpoint for `oauthbearer`. Tokens are requested with the client credentials grant.',
  ),
  KAFKA_OAUTH_SCOPE: optional(kind.text, 'The scope to request with each token.'),
  KAFKA_OAUTH_EXTENSIONS: optional(
    kind.text.regex(
      /^[A-Za-z]+=[^,\s]+(,\s*[A-Za-z]+=[^,\s]+)*$/,
      'must be name=value pairs, separated by commas',
    ),
    'SASL extensions to send with the token, such as `logicalCluster=lkc-1,identityPoolId=pool-1`.',
  ),
  KAFKA_GROUP_PREFIX: optional(
    kind.kafkaName,
    'The prefix of every consumer group id and transactional id. Unset: `TOPIC_PREFIX`.',
  ),
  KAFKA_SESSION_TIMEOUT_MS: setting(
    kind.wholeNumber(2000, 1_800_000),
    '20000',
    'How long after a worker dies its partitions are reassigned.',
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
    'A Confluent-compatible schema registry, for Avro. The URL may include `user:password@`, percent-encoded.',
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
  TOPIC_PREFIX: setting(kind.kafkaName, DEFAULT_TOPIC_PREFIX, 'The prefix of every topic name.'),
  ...TOPIC_NAMES,
  TOPIC_OTLP: optional(
    kind.kafkaName,
    "A collector's topic of OTLP batches, in protobuf or JSON, which the `split` role turns into interactions.",
  ),
  TRACE_IDLE_SECONDS: setting(
    kind.wholeNumber(1, 3600),
    '180',
    'How long a trace whose root span has not come is held after its last span.',
  ),
  CREATE_TOPICS: setting(
    kind.flag,
    'true',
    'Create missing topics, and add partitions to the output topics to match the input.',
  ),
  TOPIC_PARTITIONS: setting(
    kind.wholeNumber(1, 10_000),
    '3',
    'The partition count of the input topic, if Afterthought creates it.',
  ),
  TOPIC_REPLICATION_FACTOR: optional(
    kind.wholeNumber(1, 100),
    "The replication factor of topics that Afterthought creates. Unset: the broker's default.",
  ),
};

const INPUT = {
  FIELD_MAP: optional(
    kind.text,
    "Maps Afterthought's fields to your own JSON paths or column names, such as `input_text=chat.question,output_text=answers[0].text,tags.language=context.locale`.",
  ),
};

const STORE = {
  DATA_DIR: setting(kind.text, '.afterthought', 'The folder for the embedded store and other local state.'),
  CLICKHOUSE_URL: optional(
    kind.httpUrl,
    'A ClickHouse server, 25.8 or later. The URL may include `user:password@`, percent-encoded. Unset: the embedded store under `DATA_DIR`.',
  ),
  CLICKHOUSE_DATABASE: setting(
    kind.sqlName,
    'afterthought',
    'The database to use. It is created if it is missing.',
  ),
  WEEK_TIMEZONE: setting(
    kind.timeZone,
    'UTC',
    'Weeks start on Monday at 00:00 in this time zone. It cannot change once the store has been written to.',
  ),
  RETAIN_TEXT_DAYS: optional(
    kind.wholeNumber(1, 36_500),
    "After this many days, the conversation and the judge's text are removed from a row. This happens once a day, so up to a day late. Unset: never.",
  ),
  RETAIN_ROWS_DAYS: optional(
    kind.wholeNumber(1, 36_500),
    "A week's reflections are deleted this many days after it ends, once the week has not changed for a day. Its weekly figures are kept. Unset: never.",
  ),
  WEEK_GRACE_HOURS: setting(
    kind.numberBetween(0, 8760),
    '24',
    'How long to wait for late events after a week ends, before it is marked closed.',
  ),
  AGGREGATE_INTERVAL_MS: setting(
    kind.wholeNumber(100, 86_400_000),
    '10000',
    'How long the aggregator waits between refreshes. If a refresh takes more than a second, it waits this long for each second taken, up to 360 intervals. A busy process waits up to a minute longer. Alerts are checked every 3 intervals, and retention every 30.',
  ),
};

const JUDGE = {
  JUDGE_URL: optional(
    kind.httpUrl,
    'An OpenAI-compatible base URL, such as `http://127.0.0.1:11434/v1`. Unset: the built-in judge.',
  ),
  JUDGE_MODEL: optional(kind.text, 'The model that the LLM judge uses. Required with `JUDGE_URL`.'),
  JUDGE_API_KEY: optional(kind.headerValue, 'The key for `JUDGE_URL`, sent as a bearer token.'),
  JUDGE_RUBRIC: optional(
    kind.text,
    "A YAML or JSON file with the LLM judge's principles, threshold, guidance and criteria.",
  ),
  JUDGE_TIMEOUT_MS: setting(kind.wholeNumber(10, 300_000), '60000', 'The timeout for one call to the judge.'),
  JUDGE_MAX_WAIT_MS: setting(
    kind.wholeNumber(10, 86_400_000),
    '60000',
    'The longest wait that a server can ask for with `Retry-After`.',
  ),
  JUDGE_OUTAGE: optional(
    kind.oneOf(['pause', 'fail']),
    'What to do while the judge is down: `pause` until it is back, or `fail` the events. Unset: `pause` for the service, and `fail` for one-off commands.',
  ),
  JUDGE_MAX_INPUT_CHARS: setting(
    kind.wholeNumber(500, 10_000_000),
    '24000',
    'How much of a conversation the LLM judge is shown.',
  ),
  JUDGE_MAX_TOKENS: setting(
    kind.wholeNumber(16, 1_000_000),
    '1500',
    "The token limit for the LLM judge's answer, including its reasoning. It is doubled when the judge is asked again. A limit that the model needed is remembered, up to four times this value.",
  ),
  JUDGE_EXTRA_BODY: optional(
    kind.extraBody,
    'A JSON object of parameters to add to each request to the LLM judge, such as `{"enable_thinking": false}`. A null removes one of ours. It is part of the judge\'s id.',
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
    'The share of sessions that are judged, picked by a hash of `session_id`, or of `event_id` without one.',
  ),
  INCLUDE_APPS: names('Judge only these apps, separated by commas.'),
  EXCLUDE_APPS: names('Never judge these apps.'),
  INCLUDE_MODELS: names('Judge only these models.'),
  EXCLUDE_MODELS: names('Never judge these models.'),
  JUDGE_REQUESTS_PER_MINUTE: optional(
    kind.wholeNumber(1, 10_000_000),
    'The rate limit for LLM judge calls, per process. Calls are spaced evenly.',
  ),
  SESSION_IDLE_MINUTES: setting(
    kind.orOff(kind.wholeNumber(1, 1440), 'must be a whole number from 1 to 1440, or off'),
    '30',
    'A session ends, and gets [a verdict of its own](sessions.md), once it has had no reply for this long. `off` turns those verdicts off.',
  ),
  JUDGE_DAILY_TOKENS: optional(
    kind.wholeNumber(1, 1e15),
    "The LLM judge's token budget for each UTC day. It covers every call to `JUDGE_URL`, and is counted per `DATA_DIR`. Once it is spent, the judge is treated as down (see `JUDGE_OUTAGE`).",
  ),
  JUDGE_INPUT_PRICE: optional(
    kind.numberBetween(0, 100_000),
    "The LLM judge's price for a million input tokens, in US dollars, such as `0.15`. With both prices set, results have `cost_usd`.",
  ),
  JUDGE_OUTPUT_PRICE: optional(
    kind.numberBetween(0, 100_000),
    "The LLM judge's price for a million output tokens, in US dollars.",
  ),
};

const META_KINDS = [...MEMORY_TYPES, 'reflection'] as const;

const LEARNING = {
  DISTILL_CRON: setting(
    kind.cronPattern,
    '0 2 * * *',
    'The cron schedule, in `WEEK_TIMEZONE`, for merging similar lessons, or `off`.',
  ),
  META_CRON: setting(
    kind.cronPattern,
    '0 6 * * 1',
    'The cron schedule for meta-reflection on the week that just ended, or `off`.',
  ),
  META_MAX_USERS: setting(
    kind.wholeNumber(1, 10_000_000),
    '1000',
    'The most users that a scheduled meta-reflection covers. The most active go first.',
  ),
  META_ITEMS: setting(
    kind.wholeNumber(1, 100),
    '10',
    "How many of a user's newest insights and reflections a meta-reflection scores.",
  ),
  META_KINDS: setting(
    kind.listOf(kind.oneOf(META_KINDS)),
    META_KINDS.join(','),
    'The kinds of item that meta-reflection scores.',
  ),
  INSIGHT_TTL_DAYS: setting(
    kind.wholeNumber(0, 36_500),
    '30',
    'An insight that is not long-term expires this many days after the last reflection that supported it. A change applies from the next distillation.',
  ),
  EMBEDDING_MODEL: optional(
    kind.text,
    'An embedding model on a server, for subjects and lessons. Unset: `LOCAL_EMBEDDING_MODEL` is used.',
  ),
  EMBEDDING_URL: optional(kind.httpUrl, 'The base URL for `/embeddings`. Unset: `JUDGE_URL`, with its key.'),
  EMBEDDING_API_KEY: optional(kind.headerValue, 'The key for `EMBEDDING_URL`.'),
  LOCAL_EMBEDDING_MODEL: setting(
    kind.text,
    DEFAULT_MODEL,
    'The embedding model that runs on this machine: its name on the Hugging Face Hub, or a folder with its files. With `off`, no subjects are found, and lessons match by words.',
  ),
  HF_ENDPOINT: setting(kind.httpUrl, 'https://huggingface.co', 'Where that model is downloaded from.'),
  SUBJECTS: setting(kind.flag, 'on', 'Find [what people ask about](subjects.md). `off` turns that off.'),
  MERGE_SIMILARITY: optional(
    kind.numberBetween(0, 1),
    'The minimum cosine similarity for two lessons to merge. Unset: 0.7 for hashed words, 0.55 for a model.',
  ),
  RECALL_SIMILARITY: optional(
    kind.numberBetween(0, 1),
    'The minimum cosine similarity for an insight to be recalled. Unset: 0.3 for hashed words, 0.35 for a model.',
  ),
  LESSON_HOLDOUT: setting(
    kind.numberBetween(0, 1),
    '0.1',
    'The share of sessions from which recall withholds each shared lesson, to measure its effect.',
  ),
  LESSON_APPROVAL: setting(
    kind.oneOf(['optional', 'required']),
    'optional',
    '`optional` or `required`. If `required`, a lesson is shared only once a person has approved it.',
  ),
};

const DESTINATIONS = {
  ALERT_WEBHOOK_URL: optional(
    kind.httpUrl,
    'Each alert is posted to this URL as JSON. It can be a Slack webhook.',
  ),
  ALERT_WEBHOOK_EVENTS: optional(
    kind.listOf(kind.oneOf(['recovered', 'lesson_retired'])),
    'What else to post to the webhook. `recovered` posts the end of each incident with its reason, and `lesson_retired` each lesson that is retired for doing harm.',
  ),
  DASHBOARD_URL: optional(
    kind.httpUrl,
    'Where people reach the dashboard, for the links in alerts. Unset: the address that the process listens on.',
  ),
  MEMORY_SERVICE_URL: optional(
    kind.httpUrl,
    "NovaCoreAI's Memory Service, which then gets each completed reflection.",
  ),
};

const HTTP = {
  HOST: setting(
    kind.text,
    '127.0.0.1',
    'The address to listen on. Unless it is loopback, every route except the health checks needs `API_TOKEN`.',
  ),
  PORT: optional(
    kind.wholeNumber(0, 65_535),
    'The port to listen on. Unset: 8710 or, if that is taken, a free port, which is logged.',
  ),
  API_TOKEN: optional(
    kind.headerValue,
    'The token that HTTP clients must send, as a bearer token or as the password in a browser.',
  ),
  INGEST_TOKEN: optional(
    kind.headerValue,
    'A bearer token for producers. It may send interactions, spans and thumbs, and can read nothing.',
  ),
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
    "If false, results keep their scores and concerns, but not the conversation or the judge's text.",
  ),
  REDACT: optional(
    kind.listOf(kind.oneOf(['email', 'phone'])),
    'Also mask `email`, `phone` or both. Keys, tokens and card numbers are always masked.',
  ),
  DEFAULT_USER_ID: setting(
    kind.text.max(MAX_ID_CHARS),
    ANONYMOUS,
    'The user id given to events that have no `user_id`.',
  ),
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
  Destinations: DESTINATIONS,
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
  ...DESTINATIONS,
  ...PRIVACY,
  ...HTTP,
  ...PROCESS,
};

import type { z } from 'zod';
import type { Result } from '../contract/result.js';
import { sessionSchema, type SessionVerdict } from '../contract/session.js';
import { weeklyMetricsSchema, type WeeklyMetrics } from '../contract/weekly-metrics.js';
import { readResultRecord } from '../pipeline/results.js';
import { Serializer } from '../pipeline/serializer.js';
import { Cluster } from '../platform/kafka/driver/cluster.js';
import { headerText, type InputRecord } from '../platform/kafka/driver/records.js';
import { BatchConsumer } from '../platform/kafka/group/batch-consumer.js';
import { LeaderElection } from '../platform/kafka/group/leader-election.js';
import { messageOf } from '../platform/runtime/errors.js';
import { Health } from '../platform/runtime/health.js';
import { retryUntilAvailable, type Runtime } from '../platform/runtime/runtime.js';
import { temporaryGroupId, topicName, type Topic } from '../topology.js';
import { connectionOf, namingOf, notify, type KafkaOptions } from './options.js';

const SESSION_TIMEOUT_MS = 20_000;

export interface SubscriberOptions extends KafkaOptions {
  /** Subscribers with the same id share the partitions. A new group starts at the topic's beginning. */
  groupId: string;
}

export interface Subscription {
  close(): Promise<void>;
}

export interface WaitOptions extends KafkaOptions {
  /** Default: 30,000. */
  timeoutMs?: number;
  /** Needed only if several apps use the same ids. */
  app?: string;
  /** Results older than this are not looked at. Default: ten minutes ago. */
  since?: Date;
}

/**
 * Hands each committed result to `handle`, one at a time and at least once. If `handle` rejects, the same
 * result comes again after a wait.
 */
export function subscribeToResults(
  options: SubscriberOptions,
  handle: (result: Result) => unknown,
): Subscription {
  return subscribe(options, 'reflections', handle, async (record, serializer, signal) => {
    const read = await readResultRecord(record, serializer, signal);
    if (read.kind === 'result') return read.result;
    if (read.kind === 'unreadable') throw new Error(`Cannot read ${read.detail}`);
    notify(options.onError, new Error(`Skipping a record that is not a result, in ${read.detail}`));
    return undefined;
  });
}

/** Like `subscribeToResults`. For the same week, judge, scope and key, the latest `computed_at` wins. */
export function subscribeToWeeklyMetrics(
  options: SubscriberOptions,
  handle: (row: WeeklyMetrics) => unknown,
): Subscription {
  return subscribe(options, 'weeklyMetrics', handle, readerOf(weeklyMetricsSchema, options));
}

/** Like `subscribeToResults`. A session that resumes is judged again, and for the same `verdict_id` the most `replies` win. */
export function subscribeToSessions(
  options: SubscriberOptions,
  handle: (verdict: SessionVerdict) => unknown,
): Subscription {
  return subscribe(options, 'sessions', handle, readerOf(sessionSchema, options));
}

type Read<T> = (record: InputRecord, serializer: Serializer, signal: AbortSignal) => Promise<T | undefined>;

function readerOf<T>(schema: z.ZodType<T>, options: SubscriberOptions): Read<T> {
  return async (record, serializer, signal) => {
    const decoded = await serializer.decode(record.value, signal);
    const row = decoded.kind === 'value' ? schema.safeParse(decoded.value).data : undefined;
    if (row) return row;
    const why = decoded.kind === 'value' ? 'it is not of a shape that this version knows' : decoded.detail;
    const error = new Error(
      `Cannot read ${record.topic}[${record.partition}] at offset ${record.offset}: ${why}`,
    );
    // The service gives each of its records this header, so a record without it is someone else's.
    if (headerText(record, 'afterthought.store') !== undefined) throw error;
    notify(options.onError, error);
    return undefined;
  };
}

/**
 * Resolves to an event's first result, or to undefined after the timeout. Each call joins a new consumer
 * group, so use it in tests and scripts only.
 */
export async function awaitResult(eventId: string, options: WaitOptions = {}): Promise<Result | undefined> {
  const { timeoutMs = 30_000, since = new Date(Date.now() - 600_000) } = options;
  const { cluster, runtime, serializer } = connect(options);
  const finished = new AbortController();
  let reader: LeaderElection | undefined;
  let timer: NodeJS.Timeout | undefined;
  try {
    return await new Promise((resolve) => {
      timer = setTimeout(resolve, timeoutMs, undefined);
      const follow = async (record: InputRecord): Promise<void> => {
        const read = await readResultRecord(record, serializer, finished.signal);
        if (read.kind !== 'result') return;
        const { result } = read;
        if (result.event_id === eventId && (options.app ?? result.app) === result.app) resolve(result);
      };
      const group = {
        groupId: temporaryGroupId(namingOf(options), 'await'),
        sessionTimeoutMs: SESSION_TIMEOUT_MS,
      };
      const topic = topicName(namingOf(options), 'reflections');
      const reading = { topic, from: () => cluster.offsetsAt(topic, since.getTime()) };
      reader = new LeaderElection(
        cluster,
        { ...group, ...reading, follow: (record) => notify(follow, record) },
        runtime,
      );
    });
  } finally {
    clearTimeout(timer);
    finished.abort();
    void reader?.stop().then(() => cluster.close());
  }
}

/** `read` gives undefined for a record to skip. It throws for one that must not be skipped, which is then retried. */
function subscribe<T>(
  options: SubscriberOptions,
  topic: Topic,
  handle: (item: T) => unknown,
  read: Read<T>,
): Subscription {
  const { cluster, runtime, serializer } = connect(options);
  const consumer = new BatchConsumer(
    cluster,
    {
      groupId: options.groupId,
      topic: topicName(namingOf(options), topic),
      sessionTimeoutMs: SESSION_TIMEOUT_MS,
      intervalMs: 20,
      destination: 'subscriber',
      async deliver(records, signal) {
        for (const record of records) {
          await retryUntilAvailable('subscriber', runtime, signal, async () => {
            const item = await read(record, serializer, signal);
            if (item === undefined) return;
            try {
              await handle(item);
            } catch (error) {
              throw new Error(`The handler failed: ${messageOf(error)}`, { cause: error });
            }
          });
        }
      },
    },
    runtime,
  );
  return { close: () => consumer.stop().then(() => cluster.close()) };
}

function connect(options: KafkaOptions): { cluster: Cluster; runtime: Runtime; serializer: Serializer } {
  const connection = connectionOf(options);
  const { log } = connection;
  const report = (error: unknown): void =>
    notify(options.onError, error instanceof Error ? error : new Error(String(error)));
  const runtime = { log, health: new Health(log, report), crash: report };
  const SCHEMA_REGISTRY_URL = options.schemaRegistryUrl ?? (process.env.SCHEMA_REGISTRY_URL || undefined);
  return {
    cluster: new Cluster(connection),
    runtime,
    serializer: new Serializer({ SCHEMA_REGISTRY_URL, OUTPUT_FORMAT: 'json' }, runtime),
  };
}

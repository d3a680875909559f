import { readResult, type Result } from '../contract/result.js';
import { weeklyMetricsSchema, type WeeklyMetrics } from '../contract/weekly-metrics.js';
import { Cluster } from '../kafka/driver/cluster.js';
import { BatchConsumer } from '../kafka/group/batch-consumer.js';
import { LeaderElection } from '../kafka/group/leader-election.js';
import { messageOf } from '../runtime/errors.js';
import { Health } from '../runtime/health.js';
import { retryUntilAvailable, type Runtime } from '../runtime/runtime.js';
import { Serializer } from '../stage/serializer.js';
import { temporaryGroupId, topicName } from '../topology.js';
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
  return subscribe(options, topicName(namingOf(options), 'reflections'), resultIn, handle);
}

/** Like `subscribeToResults`. For the same week, judge, scope and key, the latest `computed_at` wins. */
export function subscribeToWeeklyMetrics(
  options: SubscriberOptions,
  handle: (row: WeeklyMetrics) => unknown,
): Subscription {
  return subscribe(
    options,
    topicName(namingOf(options), 'weeklyMetrics'),
    (value) => weeklyMetricsSchema.safeParse(value).data,
    handle,
  );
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
      const follow = async (bytes: Buffer | null): Promise<void> => {
        const decoded = await serializer.decode(bytes, finished.signal);
        const result = decoded.kind === 'value' ? resultIn(decoded.value) : undefined;
        if (result?.event_id === eventId && (options.app ?? result.app) === result.app) resolve(result);
      };
      const group = {
        groupId: temporaryGroupId(namingOf(options), 'await'),
        sessionTimeoutMs: SESSION_TIMEOUT_MS,
      };
      const topic = topicName(namingOf(options), 'reflections');
      const reading = { topic, from: () => cluster.offsetsAt(topic, since.getTime()) };
      reader = new LeaderElection(
        cluster,
        { ...group, ...reading, follow: ({ value }) => notify(follow, value) },
        runtime,
      );
    });
  } finally {
    clearTimeout(timer);
    finished.abort();
    void reader?.stop().then(() => cluster.close());
  }
}

function resultIn(value: unknown): Result | undefined {
  const read = readResult(value);
  return read.kind === 'result' ? read.result : undefined;
}

function subscribe<T>(
  options: SubscriberOptions,
  topic: string,
  read: (value: unknown) => T | undefined,
  handle: (item: T) => unknown,
): Subscription {
  const { cluster, runtime, serializer } = connect(options);
  const consumer = new BatchConsumer(
    cluster,
    {
      groupId: options.groupId,
      topic,
      sessionTimeoutMs: SESSION_TIMEOUT_MS,
      intervalMs: 20,
      destination: 'subscriber',
      async deliver(records, signal) {
        for (const { value, partition, offset } of records) {
          // Records are never skipped. An unreadable one is reported and retried, and blocks those after it.
          await retryUntilAvailable('subscriber', runtime, signal, async () => {
            const decoded = await serializer.decode(value, signal);
            const item = decoded.kind === 'value' ? read(decoded.value) : undefined;
            const why =
              decoded.kind === 'value' ? 'it is not of a shape that this version knows' : decoded.detail;
            if (item === undefined)
              throw new Error(`Cannot read ${topic}[${partition}] at ${offset}: ${why}`);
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

import type { Cluster } from '../platform/kafka/driver/cluster.js';
import { Publisher } from '../platform/kafka/driver/publisher.js';
import type { OutputRecord } from '../platform/kafka/driver/records.js';
import { messageOf } from '../platform/runtime/errors.js';
import { sharedCall } from '../platform/runtime/waiting.js';
import type { Settings } from '../platform/settings/settings.js';
import { topicDefinition, topicName, type Topic } from '../topology.js';
import { describeUnusable, requireTopic } from './topics.js';

/** Feedback's topic is used without the right to read its configuration. */
const DEFAULT_BATCH_BYTES = 500_000;

interface Write {
  records: readonly OutputRecord[];
  resolve(): void;
  reject(error: Error): void;
}

/** Writes to one topic for many callers, and creates it if it is missing. Calls that are made during one send share the next. */
export class TopicWriter {
  readonly topic: string;
  readonly #publisher: Publisher;
  readonly #waiting = new Set<Write>();
  #limit: number | undefined;
  #isSending = false;

  constructor(
    private readonly cluster: Cluster,
    protected readonly settings: Settings,
    private readonly name: Topic,
  ) {
    this.topic = topicName(settings, name);
    this.#publisher = new Publisher(cluster.connection);
  }

  /** The largest record that the topic takes. */
  readonly maxRecordBytes = sharedCall(async () => {
    if (this.#limit !== undefined) return this.#limit;
    const { cluster, settings, name, topic } = this;
    const { matchesInput, acls } = topicDefinition(name);
    // Partitions are never added, because that would move keys.
    if ((await cluster.partitionCount(topic)) === 0)
      await requireTopic(cluster, settings, name, matchesInput ? settings.TOPIC_PARTITIONS : 1);
    return (this.#limit = acls.includes('DescribeConfigs')
      ? await cluster.maxRecordBytes(topic)
      : DEFAULT_BATCH_BYTES);
  });

  /** Resolves once the broker has the records. If `signal` aborts first, they are dropped, unless they are already on their way. */
  write(records: readonly OutputRecord[], signal?: AbortSignal): Promise<void> {
    signal?.throwIfAborted();
    let giveUp: () => void;
    return new Promise<void>((resolve, reject) => {
      const write = { records, resolve, reject };
      giveUp = () => {
        this.#waiting.delete(write);
        reject(signal?.reason as Error);
      };
      signal?.addEventListener('abort', giveUp);
      this.#waiting.add(write);
      if (!this.#isSending) void this.#sendWaiting();
    }).finally(() => signal?.removeEventListener('abort', giveUp));
  }

  close(): Promise<void> {
    return this.#publisher.close();
  }

  async #sendWaiting(): Promise<void> {
    this.#isSending = true;
    while (this.#waiting.size > 0) {
      const writes = [...this.#waiting];
      this.#waiting.clear();
      try {
        await this.#publisher.send(
          this.topic,
          writes.flatMap(({ records }) => records),
          await this.maxRecordBytes(),
        );
        for (const write of writes) write.resolve();
      } catch (error) {
        this.#limit = undefined;
        const failure = new Error(describeUnusable(this.settings, this.name, messageOf(error)), {
          cause: error,
        });
        for (const write of writes) write.reject(failure);
      }
    }
    this.#isSending = false;
  }
}

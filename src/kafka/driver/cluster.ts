import { setTimeout as sleep } from 'node:timers/promises';
import { bulkhead } from 'cockatiel';
import kafkajs, { type Admin } from 'kafkajs';
import { errorType, kafkaFailure, newKafka, type KafkaConnection } from './connection.js';
import { BATCH_FRAMING } from './records.js';

const DEFAULT_MAX_MESSAGE_BYTES = 1_048_588;

export interface TopicSpec {
  topic: string;
  partitions: number;
  /** Unset: the broker's default. */
  replicationFactor?: number;
  config?: Record<string, string>;
}

export interface CommittedOffset {
  offset: number;
  metadata: string | null;
}

export interface OffsetRange {
  low: number;
  /** The end as a `read_committed` reader sees it. */
  high: number;
}

/** The admin client: topics, offsets and consumer groups. */
export class Cluster {
  #admin: Promise<Admin> | undefined;
  /** Concurrent admin requests would overwrite each other's metadata inside kafkajs. */
  readonly #oneAtATime = bulkhead(1, Infinity);

  constructor(readonly connection: KafkaConnection) {}

  async ping(): Promise<void> {
    const { brokers } = await this.#withAdmin((admin) => admin.describeCluster());
    if (brokers.length === 0) throw new Error('Kafka lists no live broker');
  }

  async memberCount(groupId: string): Promise<number> {
    const { groups } = await this.#withAdmin((admin) => admin.describeGroups([groupId]));
    return groups[0]?.members.length ?? 0;
  }

  /** Zero when the topic does not exist. */
  async partitionCount(topic: string): Promise<number> {
    try {
      const { topics } = await this.#withAdmin((admin) => admin.fetchTopicMetadata({ topics: [topic] }));
      return topics[0]?.partitions.length ?? 0;
    } catch (error) {
      if (errorType(error) === 'UNKNOWN_TOPIC_OR_PARTITION') return 0;
      throw error;
    }
  }

  /** Creates the topic or adds partitions, then waits for the metadata. Safe to run concurrently. */
  async ensureTopic({ topic, partitions, replicationFactor, config = {} }: TopicSpec): Promise<void> {
    const present = await this.partitionCount(topic);
    if (present === 0) {
      const configEntries = Object.entries(config).map(([name, value]) => ({ name, value }));
      const topics = [{ topic, numPartitions: partitions, replicationFactor, configEntries }];
      // kafkajs's own wait for leaders is unreliable on KRaft.
      await this.#withAdmin((admin) => admin.createTopics({ topics, waitForLeaders: false }));
    } else if (present < partitions) {
      await this.#withAdmin((admin) =>
        admin.createPartitions({ topicPartitions: [{ topic, count: partitions }] }),
      ).catch((error: unknown) => {
        if (errorType(error) !== 'INVALID_PARTITIONS') throw error;
      });
    }
    for (let tries = 0; (await this.partitionCount(topic)) < partitions; tries++) {
      if (tries === 20) throw new Error(`Topic ${topic} does not yet show ${partitions} partitions`);
      await sleep(100);
    }
  }

  /** The most bytes, as measured by `sizeOf`, that the topic accepts in one send. */
  async maxRecordBytes(topic: string): Promise<number> {
    const resource = {
      type: kafkajs.ConfigResourceTypes.TOPIC,
      name: topic,
      configNames: ['max.message.bytes'],
    };
    const { resources } = await this.#withAdmin((admin) =>
      admin.describeConfigs({ resources: [resource], includeSynonyms: false }),
    );
    return Number(resources[0]?.configEntries[0]?.configValue ?? DEFAULT_MAX_MESSAGE_BYTES) - BATCH_FRAMING;
  }

  async offsetRanges(topic: string): Promise<Map<number, OffsetRange>> {
    let partitions = await this.#withAdmin((admin) => admin.fetchTopicOffsets(topic));
    if (partitions.length < (await this.partitionCount(topic))) {
      // The topic has grown since this client cached its metadata.
      await this.#oneAtATime.execute(() => this.close());
      partitions = await this.#withAdmin((admin) => admin.fetchTopicOffsets(topic));
    }
    return new Map(
      partitions.map(({ partition, low, high }) => [partition, { low: Number(low), high: Number(high) }]),
    );
  }

  /** For each partition, the first offset at or after `time`, or else its end. */
  async offsetsAt(topic: string, time: number): Promise<Map<number, number>> {
    const partitions = await this.#withAdmin((admin) => admin.fetchTopicOffsetsByTimestamp(topic, time));
    return new Map(partitions.map(({ partition, offset }) => [partition, Number(offset)]));
  }

  /** Leaves out partitions for which the group has committed nothing. */
  async committed(groupId: string, topic: string): Promise<Map<number, CommittedOffset>> {
    // Naming the topic would restrict the answer to the partitions in kafkajs's cached metadata.
    const topics = await this.#withAdmin((admin) => admin.fetchOffsets({ groupId }));
    const partitions = topics.find((entry) => entry.topic === topic)?.partitions ?? [];
    return new Map(
      partitions
        .filter(({ offset }) => Number(offset) >= 0)
        .map(({ partition, offset, metadata }) => [partition, { offset: Number(offset), metadata }]),
    );
  }

  /** How many offsets the group is behind `ends`. Transaction markers count, since they have offsets too. */
  async lag(groupId: string, topic: string, ends?: Map<number, OffsetRange>): Promise<number> {
    const ranges = ends ?? (await this.offsetRanges(topic));
    const committed = await this.committed(groupId, topic);
    let lag = 0;
    for (const [partition, { low, high }] of ranges) {
      lag += Math.max(0, high - Math.max(low, committed.get(partition)?.offset ?? 0));
    }
    return lag;
  }

  async close(): Promise<void> {
    const admin = this.#admin;
    this.#admin = undefined;
    await admin?.then((connected) => connected.disconnect()).catch(() => undefined);
  }

  #withAdmin<T>(request: (admin: Admin) => Promise<T>): Promise<T> {
    return this.#oneAtATime.execute(async () => {
      try {
        return await request(await (this.#admin ??= this.#connect()));
      } catch (error) {
        // An admin client can miss that a broker or leader has moved, so the next request reconnects.
        if (errorType(error) !== 'UNKNOWN_TOPIC_OR_PARTITION') await this.close();
        throw kafkaFailure(this.connection, error);
      }
    });
  }

  async #connect(): Promise<Admin> {
    const admin = newKafka(this.connection).admin({ retry: { retries: 4, initialRetryTime: 50 } });
    await admin.connect();
    return admin;
  }
}

import { setTimeout as sleep } from 'node:timers/promises';
import { ExponentialBackoff, handleWhen, retry } from 'cockatiel';
import kafkajs, { type Admin } from 'kafkajs';
import { AdminPool } from './admin-pool.js';
import { errorType, type KafkaConnection } from './connection.js';
import { BATCH_FRAMING } from './records.js';
import { sendRequest } from './repairs/admin.js';
import {
  endOfLeaderEpoch,
  LATEST,
  listOffset,
  stableOffsetFetch,
  topicId,
  type CommittedOffset,
  type Position,
  type ProtocolRequest,
  type TopicPartition,
} from './requests.js';

const DEFAULT_MAX_MESSAGE_BYTES = 1_048_588;

const NOT_READY = ['UNSTABLE_OFFSET_COMMIT', 'GROUP_LOAD_IN_PROGRESS', 'NOT_COORDINATOR_FOR_GROUP'];
const untilCoordinatorIsReady = retry(
  handleWhen((error) => NOT_READY.includes(errorType(error) ?? '')),
  { maxAttempts: 20, backoff: new ExponentialBackoff({ initialDelay: 10, maxDelay: 500 }) },
);

export interface TopicSpec {
  topic: string;
  partitions: number;
  /** Unset: the broker's default. */
  replicationFactor?: number;
  config?: Record<string, string>;
}

export interface OffsetRange {
  low: number;
  /** The end as a `read_committed` reader sees it. */
  high: number;
}

/** The admin client: topics, offsets and consumer groups. */
export class Cluster {
  readonly #admins: AdminPool;

  constructor(readonly connection: KafkaConnection) {
    this.#admins = new AdminPool(connection);
  }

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

  /**
   * Creates the topic or adds partitions, then waits for the metadata. It returns whether the topic was missing.
   * Safe to run concurrently.
   */
  async ensureTopic({ topic, partitions, replicationFactor, config = {} }: TopicSpec): Promise<boolean> {
    const present = await this.partitionCount(topic);
    if (present === 0) {
      const topics = [
        { topic, numPartitions: partitions, replicationFactor, configEntries: entriesOf(config) },
      ];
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
    return present === 0;
  }

  /** Replaces all of the topic's own configuration. */
  async setTopicConfig(topic: string, config: Record<string, string>): Promise<void> {
    const resource = {
      type: kafkajs.ConfigResourceTypes.TOPIC,
      name: topic,
      configEntries: entriesOf(config),
    };
    await this.#withAdmin((admin) => admin.alterConfigs({ resources: [resource], validateOnly: false }));
  }

  /** The most bytes, as measured by `sizeOf`, that the topic accepts in one send. */
  async maxRecordBytes(topic: string): Promise<number> {
    return (
      Number((await this.topicConfig(topic, 'max.message.bytes')) ?? DEFAULT_MAX_MESSAGE_BYTES) -
      BATCH_FRAMING
    );
  }

  async topicConfig(topic: string, name: string): Promise<string | undefined> {
    const resource = { type: kafkajs.ConfigResourceTypes.TOPIC, name: topic, configNames: [name] };
    const { resources } = await this.#withAdmin((admin) =>
      admin.describeConfigs({ resources: [resource], includeSynonyms: false }),
    );
    return resources[0]?.configEntries[0]?.configValue;
  }

  async offsetRanges(topic: string): Promise<Map<number, OffsetRange>> {
    let partitions = await this.#withAdmin((admin) => admin.fetchTopicOffsets(topic));
    if (partitions.length < (await this.partitionCount(topic))) {
      // The topic has grown since this client cached its metadata.
      await this.#admins.clear();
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

  /** Moves a group that has no member to the topic's end. */
  async skipToEnd(groupId: string, topic: string): Promise<void> {
    const partitions = [...(await this.offsetRanges(topic))].map(([partition, { high }]) => ({
      partition,
      offset: String(high),
    }));
    await this.#withAdmin((admin) => admin.setOffsets({ groupId, topic, partitions }));
  }

  /** How many offsets the group is behind `ends`. Transaction markers count, since they have offsets too. */
  async lag(groupId: string, topic: string, ends?: Map<number, OffsetRange>): Promise<number> {
    return (await this.progress(groupId, topic, ends)).reduce((sum, { lag }) => sum + lag, 0);
  }

  /** The group's lag and committed offset on each partition. */
  async progress(
    groupId: string,
    topic: string,
    ends?: Map<number, OffsetRange>,
  ): Promise<{ partition: number; lag: number; committed: CommittedOffset | undefined }[]> {
    const ranges = ends ?? (await this.offsetRanges(topic));
    const offsets = await this.committed(groupId, topic);
    return [...ranges].map(([partition, { low, high }]) => {
      const committed = offsets.get(partition);
      return { partition, committed, lag: Math.max(0, high - Math.max(low, committed?.offset ?? 0)) };
    });
  }

  /**
   * One partition's committed offset, once no transaction is still committing one. Kafka 3 reports that a
   * transaction has ended before its coordinator has applied the offsets, and `committed` could miss them.
   */
  stableCommitted(groupId: string, place: TopicPartition): Promise<(CommittedOffset & Position) | undefined> {
    return this.#admins.use(({ cluster }) =>
      untilCoordinatorIsReady.execute(async () =>
        sendRequest(await cluster.findGroupCoordinator({ groupId }), stableOffsetFetch(groupId, place)),
      ),
    );
  }

  topicId(topic: string): Promise<Buffer> {
    return this.#askLeader({ topic, partition: 0 }, topicId(topic));
  }

  /** The offset after the last record that the log holds from this leader epoch. Undefined if it cannot tell. */
  async endOfEpoch(place: TopicPartition, leaderEpoch: number): Promise<number | undefined> {
    const offset = leaderEpoch >= 0 ? await this.#askLeader(place, endOfLeaderEpoch(place, leaderEpoch)) : -1;
    return offset >= 0 ? offset : undefined;
  }

  /** The offset at which the partition's present leader began to write. Undefined if it never had another. */
  async startOfPresentLeader(place: TopicPartition): Promise<number | undefined> {
    const { leaderEpoch } = await this.#askLeader(place, listOffset(place, LATEST));
    return this.endOfEpoch(place, leaderEpoch - 1);
  }

  /** The time of the oldest record that the partition holds, or now if it is empty. */
  async oldestTime(place: TopicPartition): Promise<number> {
    const { timestamp } = await this.#askLeader(place, listOffset(place, 0));
    return timestamp >= 0 ? timestamp : Date.now();
  }

  /** The time since which the topic holds every record. Undefined if it has deleted none yet. */
  async completeSince(topic: string): Promise<number | undefined> {
    const shortened = [...(await this.offsetRanges(topic))].filter(([, { low }]) => low > 0);
    const starts = await Promise.all(shortened.map(([partition]) => this.oldestTime({ topic, partition })));
    return starts.length > 0 ? Math.max(...starts) : undefined;
  }

  close(): Promise<void> {
    return this.#admins.clear();
  }

  #withAdmin<T>(request: (admin: Admin) => Promise<T>): Promise<T> {
    return this.#admins.use(({ admin }) => request(admin));
  }

  #askLeader<T>({ topic, partition }: TopicPartition, request: ProtocolRequest<T>): Promise<T> {
    return this.#admins.use(async ({ cluster }) => {
      await cluster.addTargetTopic(topic);
      await cluster.refreshMetadata();
      const [nodeId = ''] = Object.keys(cluster.findLeaderForPartitions(topic, [partition]));
      return sendRequest(await cluster.findBroker({ nodeId }), request);
    });
  }
}

function entriesOf(config: Record<string, string>): { name: string; value: string }[] {
  return Object.entries(config).map(([name, value]) => ({ name, value }));
}

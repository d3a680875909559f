import type { KafkaMessage } from 'kafkajs';
import { protocolError, prototypeOf, type KafkajsCluster } from './internals.js';

const NOT_COORDINATOR = 16;

export interface FetchedBatch {
  topic: string;
  partition: number;
  fetchedOffset: string;
  messages: KafkaMessage[];
  /** Every message, with the transaction markers. Formats from before Kafka 0.11 have no leader epoch. */
  rawMessages: { leaderEpoch?: number }[];
  lastOffset(): string;
}

/** To use these hooks, a consumer sets them on its assigner, which the patched group can reach. */
export interface FetchHooks {
  /** Called before each fetch. Unpatched, kafkajs only lets us set this timing when a consumer is created. */
  fetchTiming(): { fetchWaitMs: number; heartbeatNow: boolean };
  /** Unlike `eachBatch`, this also sees batches that hold nothing but transaction markers. */
  onFetched(batch: FetchedBatch): void;
  /** Replaces kafkajs's own recovery, which commits an offset and so would erase the checkpoint. */
  onOutOfRange(partition: number): void;
}

interface ConsumerGroup {
  assigners: { hooks?: FetchHooks }[];
  maxWaitTime: number;
  lastRequest: number;
  cluster: KafkajsCluster;
  resolveOffset(position: { topic: string; partition: number; offset: string }): void;
  heartbeat: (this: ConsumerGroup, options: unknown) => Promise<void>;
  fetch: (this: ConsumerGroup, nodeId: string) => Promise<FetchedBatch[]>;
  recoverFromOffsetOutOfRange: (this: ConsumerGroup, error: { partition: number }) => Promise<void>;
}

export function repairConsumerGroup(): void {
  const group = prototypeOf('consumer/consumerGroup') as ConsumerGroup;
  followCoordinator(group);
  addFetchHooks(group);
}

/**
 * kafkajs looks for the group's coordinator only when it joins, so it would keep sending heartbeats to a broker that
 * has gone. NOT_COORDINATOR makes it rejoin under the same member id, so the group need not wait for us to expire.
 */
function followCoordinator(group: ConsumerGroup): void {
  const { heartbeat } = group;
  group.heartbeat = async function (options) {
    try {
      await heartbeat.call(this, options);
    } catch (error) {
      const isGone = error instanceof Error && error.name.startsWith('KafkaJSConnection');
      if (!isGone || !this.assigners[0]?.hooks) throw error;
      await this.cluster.refreshMetadata();
      throw protocolError(NOT_COORDINATOR);
    }
  };
}

function addFetchHooks(group: ConsumerGroup): void {
  const { fetch, recoverFromOffsetOutOfRange } = group;
  group.fetch = async function (nodeId) {
    const timing = this.assigners[0]?.hooks?.fetchTiming();
    if (timing) this.maxWaitTime = timing.fetchWaitMs;
    if (timing?.heartbeatNow) this.lastRequest = 0;
    const batches = await fetch.call(this, nodeId);
    const hooks = this.assigners[0]?.hooks;
    if (!hooks) return batches;
    for (const batch of batches.filter(({ rawMessages }) => rawMessages.length > 0)) {
      this.resolveOffset({ topic: batch.topic, partition: batch.partition, offset: batch.lastOffset() });
      hooks.onFetched(batch);
    }
    // The batches bypass kafkajs's worker queue, which can lose a wake-up when several brokers answer at once.
    return [];
  };
  group.recoverFromOffsetOutOfRange = async function (error) {
    const hooks = this.assigners[0]?.hooks;
    if (hooks) hooks.onOutOfRange(error.partition);
    else await recoverFromOffsetOutOfRange.call(this, error);
  };
}

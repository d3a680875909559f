import kafkajs, { type Assigner, type Consumer, type PartitionAssigner } from 'kafkajs';
import { FatalError, isBug, messageOf } from '../../runtime/errors.js';
import { finishesWithin, retryUntilAvailable, supervise, type Runtime } from '../../runtime/runtime.js';
import { Notifier } from '../../runtime/waiting.js';
import type { Cluster } from '../driver/cluster.js';
import { errorType, kafkaFailure, newKafka, rootCause } from '../driver/connection.js';
import type { FetchHooks } from '../driver/repairs/consumer-group.js';
import { AssignedPartition, type PartitionReader } from './assigned-partition.js';

const { MemberMetadata } = kafkajs.AssignerProtocol;

const HEARTBEAT_INTERVAL_MS = 2000;
/** A resumed partition is not read until the fetch in flight returns, so fetches are short during a pause. */
const FETCH_WAIT_MS = { usual: 1500, whilePaused: 50 };
/** Results are compressed, so a fetch takes about four times this in memory. A larger batch is still returned. */
const FETCH_BYTES = 1024 * 1024;
const LEAVE_TIMEOUT_MS = 5000;

export interface Membership {
  groupId: string;
  topic: string;
  sessionTimeoutMs: number;
  /** One member gets every partition, which makes it the group's leader until it leaves. */
  leaderTakesAll?: boolean;
  /** Join the group, but keep every assigned partition paused. */
  readsNothing?: boolean;
  /**
   * The broker rejects a member whose `name` differs from the other members'. `refusal` is the error to show.
   */
  exclusive?: { name: string; refusal: string };
}

/**
 * Stays in a consumer group through rebalances and outages. It calls `open` for each newly assigned
 * partition. The reader that `open` returns is used until that partition's `signal` aborts.
 */
export class GroupMember {
  readonly #partitions = new Map<number, AssignedPartition>();
  readonly #notifier = new Notifier();
  readonly #leaving = new AbortController();
  readonly #running: Promise<void>;
  #consumer: Consumer | undefined;
  #heartbeats = 0;
  #confirmedAt = -Infinity;
  #heartbeatAwaitedAfter = -1;
  #firstRefused: number | undefined;

  constructor(
    readonly cluster: Cluster,
    readonly membership: Membership,
    readonly runtime: Runtime,
    private readonly open: (assigned: AssignedPartition) => PartitionReader,
  ) {
    const { signal } = this.#leaving;
    this.#running = supervise(runtime, signal, () =>
      retryUntilAvailable(this.#source, runtime, signal, () => this.#runConsumer()),
    );
  }

  /** Undefined between a failure and the next join. */
  get consumer(): Consumer | undefined {
    return this.#consumer;
  }

  get partitionCount(): number {
    return this.#partitions.size;
  }

  /** False once the coordinator has been silent for a session timeout. Another member may have our partitions then. */
  get sessionIsLive(): boolean {
    return performance.now() - this.#confirmedAt < this.membership.sessionTimeoutMs;
  }

  /** Resolves at the next successful heartbeat, which confirms that our assignment is still current. */
  nextHeartbeat(signal: AbortSignal): Promise<void> {
    const seen = (this.#heartbeatAwaitedAfter = this.#heartbeats);
    return this.#notifier.waitUntil(() => this.#heartbeats > seen, signal);
  }

  async leave(): Promise<void> {
    this.#leaving.abort();
    this.#assign([]);
    await finishesWithin(LEAVE_TIMEOUT_MS, this.#running);
  }

  get #source(): string {
    return `group ${this.membership.groupId}`;
  }

  /** Runs one kafkajs consumer. Returns when we leave the group, and throws if the consumer fails. */
  async #runConsumer(): Promise<void> {
    const { groupId, topic, sessionTimeoutMs } = this.membership;
    const consumer = newKafka(this.cluster.connection).consumer({
      groupId,
      partitionAssigners: [this.#assigner()],
      sessionTimeout: sessionTimeoutMs,
      heartbeatInterval: Math.min(HEARTBEAT_INTERVAL_MS, sessionTimeoutMs / 8),
      maxBytes: FETCH_BYTES,
      metadataMaxAge: 10_000,
      allowAutoTopicCreation: false,
      retry: { restartOnFailure: () => Promise.resolve(false) },
    });
    let failure: Error | undefined;
    consumer.on(consumer.events.CRASH, ({ payload }) => {
      failure = payload.error;
      if (this.#consumer === consumer) this.#consumer = undefined;
      this.#notifier.notifyAll();
    });
    consumer.on(consumer.events.HEARTBEAT, () => {
      this.#heartbeats += 1;
      this.#confirmedAt = performance.now();
      this.#notifier.notifyAll();
    });
    // For some rejoins, this is the only event that kafkajs emits.
    consumer.on(consumer.events.GROUP_JOIN, ({ payload }) => {
      if (this.#leaving.signal.aborted) return;
      this.#consumer = consumer;
      this.#confirmedAt = performance.now();
      this.#firstRefused = undefined;
      this.runtime.health.clear(this.#source);
      this.#assign(payload.memberAssignment[topic] ?? []);
    });
    try {
      await consumer.connect();
      await consumer.subscribe({ topic, fromBeginning: true });
      // Records are delivered by the fetch hook instead. It never blocks, so it cannot delay heartbeats.
      await consumer.run({ autoCommit: false, eachBatch: () => Promise.resolve() });
      await this.#notifier.waitUntil(() => failure !== undefined, this.#leaving.signal);
    } catch (error) {
      failure ??= error as Error;
    } finally {
      this.#consumer = undefined;
      await consumer.disconnect().catch(() => undefined);
    }
    if (!this.#leaving.signal.aborted) throw this.#classifyFailure(failure);
  }

  /** Returns a plain Error if we should rejoin, and a FatalError or the bug itself if we should stop. */
  #classifyFailure(failure: unknown): unknown {
    const { exclusive, sessionTimeoutMs, topic } = this.membership;
    const cause = rootCause(failure);
    if (isBug(cause) || cause instanceof FatalError) return cause;
    if (cause instanceof Error && cause.name === 'KafkaJSNotImplemented') {
      return new FatalError(`Cannot read ${topic}: ${messageOf(cause)}`);
    }
    if (exclusive && errorType(failure) === 'INCONSISTENT_GROUP_PROTOCOL') {
      // The conflicting member may have crashed. The broker drops it after its session timeout, so we retry
      // for that long before giving up.
      this.#firstRefused ??= Date.now();
      const persistent = Date.now() - this.#firstRefused > sessionTimeoutMs + 2000;
      return new (persistent ? FatalError : Error)(exclusive.refusal);
    }
    return kafkaFailure(this.cluster.connection, failure);
  }

  #assign(partitions: number[]): void {
    for (const [partition, assigned] of this.#partitions) {
      if (partitions.includes(partition)) continue;
      this.#partitions.delete(partition);
      assigned.revoke();
    }
    for (const partition of partitions) {
      const assigned = this.#partitions.get(partition) ?? new AssignedPartition(this, partition, this.open);
      this.#partitions.set(partition, assigned);
      assigned.restorePosition();
    }
    if (!this.#leaving.signal.aborted) {
      this.runtime.log.info({ group: this.membership.groupId, partitions }, 'Joined the group');
    }
  }

  #assigner(): PartitionAssigner {
    const { exclusive, leaderTakesAll, sessionTimeoutMs } = this.membership;
    // Heartbeats are only sent between fetches, so a fetch must be much shorter than the session timeout.
    const usualWaitMs = Math.min(FETCH_WAIT_MS.usual, Math.floor(sessionTimeoutMs / 12));
    const hooks: FetchHooks = {
      fetchTiming: () => {
        const heartbeatNow = this.#heartbeatAwaitedAfter === this.#heartbeats;
        const resumesSoon =
          !this.membership.readsNothing && [...this.#partitions.values()].some(({ paused }) => paused);
        return {
          heartbeatNow,
          fetchWaitMs: heartbeatNow || resumesSoon ? FETCH_WAIT_MS.whilePaused : usualWaitMs,
        };
      },
      onFetched: (batch) => this.#partitions.get(batch.partition)?.onFetched(batch),
      onOutOfRange: (partition) => this.#partitions.get(partition)?.onOutOfRange(),
    };
    return (config): Assigner & { hooks: FetchHooks } => {
      const roundRobin = kafkajs.PartitionAssigners.roundRobin(config);
      const name = exclusive?.name ?? roundRobin.name;
      return {
        ...roundRobin,
        name,
        // The leader says that it leads, so that a newcomer does not take over and abort its work.
        protocol: ({ topics }) => {
          const userData = Buffer.from(leaderTakesAll && this.#partitions.size > 0 ? 'leads' : '');
          return { name, metadata: MemberMetadata.encode({ version: roundRobin.version, topics, userData }) };
        },
        assign: ({ members, topics }) => {
          if (!leaderTakesAll) return roundRobin.assign({ topics, members });
          const leaders = members.filter((one) => MemberMetadata.decode(one.memberMetadata)?.userData.length);
          return roundRobin.assign({ topics, members: [...leaders, ...members].slice(0, 1) });
        },
        hooks,
      };
    };
  }
}

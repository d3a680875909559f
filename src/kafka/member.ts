import kafkajs, { type Assigner, type Consumer, type PartitionAssigner } from 'kafkajs';
import { Bell } from '../runtime/bell.js';
import { Fatal, isBug, messageOf } from '../runtime/errors.js';
import { outlast, supervise, within, type Runtime } from '../runtime/runtime.js';
import { Claim, type PartitionReader } from './claim.js';
import type { Cluster } from './cluster.js';
import { errorType, kafkaFailure, newKafka, rootCause } from './connection.js';
import type { FetchHooks } from './kafkajs-repairs.js';

const HEARTBEAT_INTERVAL_MS = 2000;
/** A fetch returns as soon as there are records. But a partition that is resumed waits for the running one. */
const FETCH_WAIT_MS = { usual: 1500, whilePaused: 50 };
const LEAVE_TIMEOUT_MS = 5000;

export interface Membership {
  groupId: string;
  topic: string;
  sessionTimeoutMs: number;
  /** One member gets every partition, which makes it the group's leader. */
  leaderTakesAll?: boolean;
  /** Its partitions stay paused. */
  readsNothing?: boolean;
  /** The broker turns away a member whose `name` differs from that of the members it has. */
  exclusive?: { name: string; refusal: string };
}

/**
 * Our place in a consumer group, kept through rebalances and outages. Each assigned partition is a Claim,
 * and whatever `open` builds for it lasts until the claim's signal aborts.
 */
export class Member {
  readonly #claims = new Map<number, Claim>();
  readonly #bell = new Bell();
  readonly #leaving = new AbortController();
  readonly #running: Promise<void>;
  #consumer: Consumer | undefined;
  #heartbeats = 0;
  #heartbeatAwaitedAfter = -1;
  #firstRefused: number | undefined;

  constructor(
    readonly cluster: Cluster,
    readonly membership: Membership,
    readonly runtime: Runtime,
    private readonly open: (claim: Claim) => PartitionReader,
  ) {
    const { signal } = this.#leaving;
    this.#running = supervise(runtime, signal, () =>
      outlast(this.#source, runtime, signal, () => this.#attend()),
    );
  }

  /** Undefined between a failure and the next join. */
  get consumer(): Consumer | undefined {
    return this.#consumer;
  }

  get claimCount(): number {
    return this.#claims.size;
  }

  /** Resolves when the coordinator next confirms that we hold what we think we hold. */
  nextHeartbeat(signal: AbortSignal): Promise<void> {
    const seen = (this.#heartbeatAwaitedAfter = this.#heartbeats);
    return this.#bell.until(() => this.#heartbeats > seen, signal);
  }

  async leave(): Promise<void> {
    this.#leaving.abort();
    this.#assign([]);
    await within(LEAVE_TIMEOUT_MS, this.#running);
  }

  get #source(): string {
    return `group ${this.membership.groupId}`;
  }

  /** One consumer's life: until it fails, which is thrown, or until we leave. */
  async #attend(): Promise<void> {
    const { groupId, topic, sessionTimeoutMs } = this.membership;
    const consumer = newKafka(this.cluster.connection).consumer({
      groupId,
      partitionAssigners: [this.#assigner()],
      sessionTimeout: sessionTimeoutMs,
      heartbeatInterval: Math.min(HEARTBEAT_INTERVAL_MS, sessionTimeoutMs / 8),
      metadataMaxAge: 10_000,
      allowAutoTopicCreation: false,
      retry: { restartOnFailure: () => Promise.resolve(false) },
    });
    let failure: Error | undefined;
    consumer.on(consumer.events.CRASH, ({ payload }) => {
      failure = payload.error;
      if (this.#consumer === consumer) this.#consumer = undefined;
      this.#bell.ring();
    });
    consumer.on(consumer.events.HEARTBEAT, () => {
      this.#heartbeats += 1;
      this.#bell.ring();
    });
    // Some rejoins announce themselves by this event alone.
    consumer.on(consumer.events.GROUP_JOIN, ({ payload }) => {
      if (this.#leaving.signal.aborted) return;
      this.#consumer = consumer;
      this.#firstRefused = undefined;
      this.runtime.health.clear(this.#source);
      this.#assign(payload.memberAssignment[topic] ?? []);
    });
    try {
      await consumer.connect();
      await consumer.subscribe({ topic, fromBeginning: true });
      // Records arrive through the fetch hook, which never waits, so heartbeats always go on.
      await consumer.run({ autoCommit: false, eachBatch: () => Promise.resolve() });
      await this.#bell.until(() => failure !== undefined, this.#leaving.signal);
    } catch (error) {
      failure ??= error as Error;
    } finally {
      this.#consumer = undefined;
      await consumer.disconnect().catch(() => undefined);
    }
    if (!this.#leaving.signal.aborted) throw this.#sort(failure);
  }

  /** Whether to wait and rejoin (an Error) or to stop (a Fatal, or the bug itself). */
  #sort(failure: unknown): unknown {
    const { exclusive, sessionTimeoutMs, topic } = this.membership;
    const cause = rootCause(failure);
    if (isBug(cause)) return cause;
    if (cause instanceof Error && cause.name === 'KafkaJSNotImplemented') {
      return new Fatal(`Cannot read ${topic}: ${messageOf(cause)}`);
    }
    if (exclusive && errorType(failure) === 'INCONSISTENT_GROUP_PROTOCOL') {
      // The other member may be a dead one, which the broker drops after its session timeout.
      this.#firstRefused ??= Date.now();
      const lasting = Date.now() - this.#firstRefused > sessionTimeoutMs + 2000;
      return new (lasting ? Fatal : Error)(exclusive.refusal);
    }
    return kafkaFailure(this.cluster.connection, failure);
  }

  #assign(partitions: number[]): void {
    for (const [partition, claim] of this.#claims) {
      if (partitions.includes(partition)) continue;
      this.#claims.delete(partition);
      claim.revoke();
    }
    for (const partition of partitions) {
      const claim = this.#claims.get(partition) ?? new Claim(this, partition, this.open);
      this.#claims.set(partition, claim);
      claim.realign();
    }
    if (!this.#leaving.signal.aborted) {
      this.runtime.log.info({ group: this.membership.groupId, partitions }, 'Joined the group');
    }
  }

  #assigner(): PartitionAssigner {
    const { exclusive, leaderTakesAll, sessionTimeoutMs } = this.membership;
    // Heartbeats are sent between fetches.
    const usualWaitMs = Math.min(FETCH_WAIT_MS.usual, Math.floor(sessionTimeoutMs / 12));
    const hooks: FetchHooks = {
      pace: () => {
        const heartbeatNow = this.#heartbeatAwaitedAfter === this.#heartbeats;
        const resumesSoon =
          !this.membership.readsNothing && [...this.#claims.values()].some(({ paused }) => paused);
        return {
          heartbeatNow,
          fetchWaitMs: heartbeatNow || resumesSoon ? FETCH_WAIT_MS.whilePaused : usualWaitMs,
        };
      },
      onFetched: (batch) => this.#claims.get(batch.partition)?.onFetched(batch),
      onOutOfRange: (partition) => this.#claims.get(partition)?.onOutOfRange(),
    };
    return (config): Assigner & { hooks: FetchHooks } => {
      const roundRobin = kafkajs.PartitionAssigners.roundRobin(config);
      return {
        ...roundRobin,
        name: exclusive?.name ?? roundRobin.name,
        assign: ({ members, topics }) =>
          roundRobin.assign({ topics, members: leaderTakesAll ? members.slice(0, 1) : members }),
        hooks,
      };
    };
  }
}

import {
  createRuntime,
  retryUntilAvailable,
  supervise,
  type Runtime,
  type Stoppable,
} from '../../runtime/runtime.js';
import { Notifier } from '../../runtime/waiting.js';
import type { Cluster } from '../driver/cluster.js';
import type { InputRecord } from '../driver/records.js';
import type { AssignedPartition, PartitionReader } from './assigned-partition.js';
import { GroupMember } from './member.js';

const RECHECK_MS = 1000;

interface ElectionOptions {
  groupId: string;
  topic: string;
  sessionTimeoutMs: number;
  /**
   * Called for every record from the start of the topic, while this process leads. If unset, nothing is read.
   */
  follow?: (record: InputRecord) => void;
  /** The offsets to start reading at, instead of the start of the topic. */
  from?: () => Promise<ReadonlyMap<number, number>>;
}

/**
 * Elects a leader by assigning every partition of a topic to one member of a group. A leader that is cut off
 * steps down after a session timeout, but work that it has begun can overlap with its successor's, so that work
 * must be idempotent.
 */
export class LeaderElection implements Stoppable {
  readonly #positions = new Map<number, number>();
  readonly #notifier = new Notifier();
  readonly #member: GroupMember;

  constructor(
    private readonly cluster: Cluster,
    private readonly options: ElectionOptions,
    private readonly runtime: Runtime,
  ) {
    const membership = { ...options, leaderTakesAll: true, readsNothing: !options.follow };
    this.#member = new GroupMember(cluster, membership, runtime, (assigned) => this.#open(assigned));
  }

  get leading(): boolean {
    return this.#positions.size > 0 && this.#member.sessionIsLive;
  }

  elected(signal: AbortSignal): Promise<void> {
    return this.#waitUntil(() => this.leading, signal);
  }

  /** Waits until `follow` reaches the topic's current end. Returns false if leadership is lost first. */
  async caughtUp(signal: AbortSignal): Promise<boolean> {
    const ends = [...(await this.cluster.offsetRanges(this.options.topic))];
    const reached = (): boolean =>
      ends.every(([partition, { high }]) => (this.#positions.get(partition) ?? 0) >= high);
    await this.#waitUntil(() => !this.leading || reached(), signal);
    return this.leading;
  }

  /** For a single-member group: waits until `follow` reaches the topic's current end. */
  async readAll(signal: AbortSignal): Promise<void> {
    do await this.elected(signal);
    while (!(await this.caughtUp(signal)));
  }

  stop(): Promise<void> {
    return this.#member.leave();
  }

  /** A session lapses without any event, so the condition is also checked on a timer. */
  async #waitUntil(condition: () => boolean, signal: AbortSignal): Promise<void> {
    do await this.#notifier.waitUntil(condition, signal, RECHECK_MS);
    while (!condition());
  }

  #open(assigned: AssignedPartition): PartitionReader {
    const { topic, follow, from } = this.options;
    const advance = (position: number): void => {
      this.#positions.set(assigned.partition, position);
      this.#notifier.notifyAll();
    };
    advance(0);
    assigned.signal.addEventListener('abort', () => {
      this.#positions.delete(assigned.partition);
      this.#notifier.notifyAll();
    });
    if (follow) {
      void supervise(this.runtime, assigned.signal, async () => {
        const low = await retryUntilAvailable(assigned.name, this.runtime, assigned.signal, async () => {
          const { low = 0 } = (await this.cluster.offsetRanges(topic)).get(assigned.partition) ?? {};
          return Math.max(low, (await from?.())?.get(assigned.partition) ?? 0);
        });
        assigned.signal.throwIfAborted();
        advance(low);
        assigned.readFrom(low);
      });
    }
    return {
      receive(records, position) {
        for (const record of records) follow?.(record);
        advance(position);
      },
      rewind: advance,
    };
  }
}

const TIMEOUT_MS = 20_000;

/** Reads a topic up to its current end, in a single-member group that commits no offsets. */
export async function scanTopic(
  cluster: Cluster,
  options: Pick<ElectionOptions, 'groupId' | 'topic' | 'from' | 'follow'>,
  signal = AbortSignal.timeout(TIMEOUT_MS),
): Promise<void> {
  const { runtime, crashed } = createRuntime(cluster.connection.log);
  const reader = new LeaderElection(cluster, { ...options, sessionTimeoutMs: TIMEOUT_MS }, runtime);
  try {
    await Promise.race([crashed, reader.readAll(signal)]);
  } finally {
    void reader.stop();
  }
}

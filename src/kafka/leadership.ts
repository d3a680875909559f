import { Bell } from '../runtime/bell.js';
import { outlast, supervise, type Runtime, type Stoppable } from '../runtime/runtime.js';
import type { Claim, PartitionReader } from './claim.js';
import type { Cluster } from './cluster.js';
import { Member } from './member.js';
import type { InputRecord } from './records.js';

export interface LeadershipOptions {
  groupId: string;
  topic: string;
  sessionTimeoutMs: number;
  /** Given the whole topic, from its start, while this process leads. Unset: the topic is not read. */
  follow?: (record: InputRecord) => void;
  /** The offsets to follow from, in place of the start. */
  from?: () => Promise<ReadonlyMap<number, number>>;
}

/**
 * Elects one process of a group by giving it every partition of a topic. Two can overlap for a moment,
 * so what a leader does must be idempotent.
 */
export class Leadership implements Stoppable {
  readonly #positions = new Map<number, number>();
  readonly #bell = new Bell();
  readonly #member: Member;

  constructor(
    private readonly cluster: Cluster,
    private readonly options: LeadershipOptions,
    private readonly runtime: Runtime,
  ) {
    const membership = { ...options, leaderTakesAll: true, readsNothing: !options.follow };
    this.#member = new Member(cluster, membership, runtime, (claim) => this.#open(claim));
  }

  get leading(): boolean {
    return this.#positions.size > 0;
  }

  elected(signal: AbortSignal): Promise<void> {
    return this.#bell.until(() => this.leading, signal);
  }

  /** Waits until `follow` has seen all that the topic holds now. False if the lead was lost first. */
  async caughtUp(signal: AbortSignal): Promise<boolean> {
    const ends = [...(await this.cluster.extents(this.options.topic))];
    const reached = (): boolean =>
      ends.every(([partition, { high }]) => (this.#positions.get(partition) ?? 0) >= high);
    await this.#bell.until(() => !this.leading || reached(), signal);
    return this.leading;
  }

  /** For a group of one: waits until `follow` has seen all that the topic holds now. */
  async readAll(signal: AbortSignal): Promise<void> {
    do await this.elected(signal);
    while (!(await this.caughtUp(signal)));
  }

  stop(): Promise<void> {
    return this.#member.leave();
  }

  #open(claim: Claim): PartitionReader {
    const { topic, follow, from } = this.options;
    const advance = (position: number): void => {
      this.#positions.set(claim.partition, position);
      this.#bell.ring();
    };
    advance(0);
    claim.signal.addEventListener('abort', () => {
      this.#positions.delete(claim.partition);
      this.#bell.ring();
    });
    if (follow) {
      void supervise(this.runtime, claim.signal, async () => {
        const low = await outlast(claim.name, this.runtime, claim.signal, async () => {
          const { low = 0 } = (await this.cluster.extents(topic)).get(claim.partition) ?? {};
          return Math.max(low, (await from?.())?.get(claim.partition) ?? 0);
        });
        claim.signal.throwIfAborted();
        advance(low);
        claim.readFrom(low);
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

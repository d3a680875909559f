import type { Consumer } from 'kafkajs';
import { retryUntilAvailable, supervise, type Runtime } from '../../runtime/runtime.js';
import type { Cluster } from '../driver/cluster.js';
import type { FetchedBatch } from '../driver/kafkajs-repairs.js';
import { fromKafka, type InputRecord } from '../driver/records.js';

export interface PartitionReader {
  /** Receives each committed record before `position` once, in order. It must not block. */
  receive(records: InputRecord[], position: number): void;
  /** The log was truncated or recreated, and now ends before our position. Reading restarts at `offset`. */
  rewind(offset: number): void;
}

/** What a partition and its reader use of the GroupMember that was assigned it. */
interface Member {
  cluster: Cluster;
  runtime: Runtime;
  membership: { groupId: string; topic: string };
  consumer: Consumer | undefined;
  partitionCount: number;
  nextHeartbeat(signal: AbortSignal): Promise<void>;
}

/** One assigned partition. It delivers nothing until `readFrom`, and keeps its own position across rejoins. */
export class AssignedPartition {
  readonly #revoked = new AbortController();
  readonly #reader: PartitionReader;
  #position: number | undefined;
  #held = false;
  #recovering = false;

  constructor(
    readonly member: Member,
    readonly partition: number,
    open: (assigned: AssignedPartition) => PartitionReader,
  ) {
    this.#reader = open(this);
  }

  get signal(): AbortSignal {
    return this.#revoked.signal;
  }

  get name(): string {
    return `${this.member.membership.topic}[${this.partition}]`;
  }

  get paused(): boolean {
    return this.#held || this.#recovering || this.#position === undefined;
  }

  readFrom(offset: number): void {
    this.#position = offset;
    this.restorePosition();
  }

  /** Backpressure: fetching stops while the partition is held. */
  setBackpressure(held: boolean): void {
    if (held === this.#held) return;
    this.#held = held;
    this.#applyPause();
  }

  /**
   * Reapplies our position and pause state. On each rejoin, kafkajs goes back to the committed offset and may
   * forget which partitions were paused.
   */
  restorePosition(): void {
    if (this.#position !== undefined) {
      const { topic } = this.member.membership;
      const offset = String(this.#position);
      this.#withConsumer((consumer) => consumer.seek({ topic, partition: this.partition, offset }));
    }
    this.#applyPause();
  }

  revoke(): void {
    this.#revoked.abort();
  }

  onFetched(batch: FetchedBatch): void {
    const from = this.#position;
    if (from === undefined || batch.rawMessages.length === 0) return;
    // A fetch can be in flight while we seek backwards. Its batch then starts after our position, and
    // accepting it would skip the records in between. Drop it and seek again.
    if (Number(batch.fetchedOffset) > from) return this.restorePosition();
    const position = Number(batch.lastOffset()) + 1;
    if (position <= from) return;
    this.#position = position;
    const records = batch.messages
      .filter(({ offset }) => Number(offset) >= from)
      .map((message) => fromKafka(this.member.membership.topic, this.partition, message));
    this.#reader.receive(records, position);
  }

  onOutOfRange(): void {
    if (this.#recovering) return;
    this.#recovering = true;
    this.#applyPause();
    void supervise(this.member.runtime, this.signal, async () => {
      await this.#recoverOutOfRange();
      this.#recovering = false;
      this.restorePosition();
    });
  }

  async #recoverOutOfRange(): Promise<void> {
    const { cluster, membership, runtime } = this.member;
    const ranges = await retryUntilAvailable(`${this.name} offsets`, runtime, this.signal, () =>
      cluster.offsetRanges(membership.topic),
    );
    this.signal.throwIfAborted();
    const from = this.#position;
    const range = ranges.get(this.partition);
    if (from === undefined || !range) return;
    const { low, high } = range;
    const where = { group: membership.groupId, partition: this.name, from, low, high };
    if (from < low) {
      runtime.log.error(where, `Offsets ${from} to ${low - 1} were lost to retention before they were read`);
      this.#position = low;
      this.#reader.receive([], low);
    } else if (from > high) {
      runtime.log.error(where, `The log ends before offset ${from}, so it is read again from its start`);
      this.#position = low;
      this.#reader.rewind(low);
    }
  }

  #applyPause(): void {
    const partitions = [{ topic: this.member.membership.topic, partitions: [this.partition] }];
    this.#withConsumer((consumer) =>
      this.paused ? consumer.pause(partitions) : consumer.resume(partitions),
    );
  }

  #withConsumer(change: (consumer: Consumer) => void): void {
    const { consumer } = this.member;
    if (!consumer || this.signal.aborted) return;
    try {
      change(consumer);
    } catch (error) {
      // A crashing consumer throws this before it emits CRASH. It is safe to ignore, because the next join
      // calls `restorePosition` on every assigned partition.
      if (!(error instanceof Error && error.message.includes('not initialized'))) throw error;
    }
  }
}

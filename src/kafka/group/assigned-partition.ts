import type { Consumer } from 'kafkajs';
import { retryUntilAvailable, supervise, type Runtime } from '../../runtime/runtime.js';
import type { Cluster, OffsetRange } from '../driver/cluster.js';
import { fromKafka, type InputRecord } from '../driver/records.js';
import type { FetchedBatch } from '../driver/repairs/consumer-group.js';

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
    if (from === undefined) return;
    // A fetch can be in flight while we seek backwards. Its batch then starts after our position, and
    // accepting it would skip the records in between. Drop it and seek again.
    if (Number(batch.fetchedOffset) > from) return this.restorePosition();
    const position = Number(batch.lastOffset()) + 1;
    if (position <= from) return;
    this.#position = position;
    const records = batch.messages
      .filter(({ offset }) => Number(offset) >= from)
      .map((message) => fromKafka(this.member.membership.topic, this.partition, message));
    for (const { refused } of records)
      if (refused) this.member.runtime.log.error({ partition: this.name }, `Not read: ${refused.detail}`);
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
      const resumeAt = await retryUntilAvailable(`${this.name} offsets`, runtime, this.signal, () =>
        this.#afterTruncation(range),
      );
      this.signal.throwIfAborted();
      runtime.log.error(
        where,
        `The log now ends before offset ${from}. Reading resumes at offset ${resumeAt}`,
      );
      this.#position = resumeAt;
      this.#reader.rewind(resumeAt);
    }
  }

  /** Where the records that we have not seen begin, in a log that has become shorter than our position. */
  async #afterTruncation({ low, high }: OffsetRange): Promise<number> {
    const { cluster, membership } = this.member;
    const place = { topic: membership.topic, partition: this.partition };
    // Deleting a topic deletes its committed offsets too. So this topic was created again, and all of it is new.
    if (!(await cluster.stableCommitted(membership.groupId, place))) return low;
    // A log loses its tail when a replica that was behind becomes the leader, or a broker restarts after a crash.
    // Later records have reused the lost offsets, and all of them were written in the present leader epoch. Usually
    // that epoch begins where the log was cut. Kafka 3 keeps the epoch if a broker restarts without an election,
    // and then nothing marks the cut, so some records are read again and none is skipped.
    return Math.min(high, Math.max(low, (await cluster.startOfPresentLeader(place)) ?? low));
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

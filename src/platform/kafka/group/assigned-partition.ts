import type { Consumer } from 'kafkajs';
import { retryUntilAvailable, supervise, type Runtime } from '../../runtime/runtime.js';
import type { Cluster } from '../driver/cluster.js';
import { fromKafka, type InputRecord } from '../driver/records.js';
import type { FetchedBatch } from '../driver/repairs/consumer-group.js';
import { NO_EPOCH, type Position } from '../driver/requests.js';

export interface PartitionReader {
  /** Receives each committed record before `position` once, in order. It must not block. */
  receive(records: InputRecord[], position: number): void;
  /** The log was truncated or recreated, and has lost records that we had read. Reading restarts at `offset`. */
  rewind(offset: number): void;
  /** Retention has deleted records before we read them. The next call to `receive` moves past them. */
  missed?(): void;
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
  /** The furthest that the group has read. It lies beyond our position while we read unfinished records again. */
  #furthest: Position = { offset: 0, leaderEpoch: NO_EPOCH };
  /** The log was last seen to hold all that we have read while it was in this leader epoch. */
  #checkedEpoch = NO_EPOCH;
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

  /** To be committed with any offset that has been delivered. */
  get leaderEpoch(): number {
    return this.#furthest.leaderEpoch;
  }

  /** `furthest` is what an earlier owner committed. The log is first checked for records that it has lost since. */
  readFrom(offset: number, furthest?: Position): void {
    this.#position = offset;
    if (furthest) [this.#furthest, this.#checkedEpoch] = [furthest, furthest.leaderEpoch];
    if (furthest && furthest.leaderEpoch !== NO_EPOCH) this.#checkLog();
    else this.restorePosition();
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
    if (from === undefined || this.#recovering) return;
    // A fetch can be in flight while we seek backwards. Its batch then starts after our position, and
    // accepting it would skip the records in between. Drop it and seek again.
    if (Number(batch.fetchedOffset) > from) return this.restorePosition();
    const position = Number(batch.lastOffset()) + 1;
    if (position <= from) return;
    const leaderEpoch = batch.rawMessages.at(-1)?.leaderEpoch ?? NO_EPOCH;
    // A new leader may lack records that we have read, and have written others at their offsets.
    if (this.leaderEpoch !== NO_EPOCH && leaderEpoch > this.#checkedEpoch)
      return this.#checkLog({ leaderEpoch });
    this.#checkedEpoch = Math.max(this.#checkedEpoch, leaderEpoch);
    this.#position = position;
    if (position >= this.#furthest.offset) this.#furthest = { offset: position, leaderEpoch };
    const records = batch.messages
      .filter(({ offset }) => Number(offset) >= from)
      .map((message) => fromKafka(this.member.membership.topic, this.partition, message));
    for (const { refused } of records)
      if (refused) this.member.runtime.log.error({ partition: this.name }, `Not read: ${refused.detail}`);
    this.#reader.receive(records, position);
  }

  onOutOfRange(): void {
    this.#checkLog({ outOfRange: true });
  }

  /** Pauses, and moves our position if the log no longer holds it. Whatever is fetched meanwhile is fetched again. */
  #checkLog({ outOfRange = false, leaderEpoch = NO_EPOCH } = {}): void {
    if (this.#recovering) return;
    this.#recovering = true;
    this.#applyPause();
    const { runtime } = this.member;
    void supervise(runtime, this.signal, async () => {
      await retryUntilAvailable(`${this.name} offsets`, runtime, this.signal, () =>
        this.#recover(outOfRange),
      );
      this.#checkedEpoch = Math.max(this.#checkedEpoch, leaderEpoch);
      this.#recovering = false;
      this.restorePosition();
    });
  }

  async #recover(outOfRange: boolean): Promise<void> {
    const { cluster, membership, runtime } = this.member;
    const place = { topic: membership.topic, partition: this.partition };
    const [from = 0, furthest] = [this.#position, this.#furthest];
    const epochEnd = (await cluster.endOfEpoch(place, furthest.leaderEpoch)) ?? Infinity;
    const range =
      outOfRange || epochEnd < furthest.offset ? await cluster.offsetRanges(place.topic) : undefined;
    const { low = 0, high = Infinity } = range?.get(this.partition) ?? {};
    const isCut = from > high || epochEnd < furthest.offset;
    const cut = isCut ? Math.max(low, Math.min(high, epochEnd, await this.#startOfNewRecords())) : undefined;
    this.signal.throwIfAborted();
    // The reader has started over from another commit while we were asking.
    if (this.#furthest !== furthest || this.#position !== from) return this.#recover(outOfRange);

    const where = { group: membership.groupId, partition: this.name, from, low, high };
    if (cut !== undefined) {
      const end = Math.max(from, furthest.offset);
      runtime.log.error(
        where,
        `The log has lost records before offset ${end}. Reading resumes at offset ${cut}`,
      );
      // The records before the cut are from this epoch or an earlier one, unless the topic is a new one.
      const leaderEpoch = epochEnd === Infinity ? NO_EPOCH : furthest.leaderEpoch;
      [this.#position, this.#checkedEpoch] = [cut, leaderEpoch];
      this.#furthest = { offset: cut, leaderEpoch };
      this.#reader.rewind(cut);
    } else if (from < low) {
      runtime.log.error(where, `Offsets ${from} to ${low - 1} were lost to retention before they were read`);
      this.#position = low;
      this.#reader.missed?.();
      this.#reader.receive([], low);
    }
  }

  /** In a log that has lost its end, an offset that is sure not to lie after the first record that is new to us. */
  async #startOfNewRecords(): Promise<number> {
    const { cluster, membership } = this.member;
    const place = { topic: membership.topic, partition: this.partition };
    // Deleting a topic deletes its committed offsets too. So this topic was created again, and all of it is new.
    if (!(await cluster.stableCommitted(membership.groupId, place))) return 0;
    // A log loses its end when a replica that was behind becomes the leader, or a broker restarts after a crash.
    // Usually a new leader epoch begins where the log was cut. Kafka 3 keeps the epoch if a broker restarts without
    // an election, and then nothing marks the cut, so some records are read again and none is skipped.
    return (await cluster.startOfPresentLeader(place)) ?? 0;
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

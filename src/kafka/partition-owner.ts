import { isDeepStrictEqual } from 'node:util';
import { Bell } from '../runtime/bell.js';
import { outlast, supervise } from '../runtime/runtime.js';
import {
  checkpointAt,
  decodeCheckpoint,
  encodeCheckpoint,
  resumeOffset,
  sameCheckpoint,
  type Checkpoint,
} from './checkpoint.js';
import type { Claim, PartitionReader } from './claim.js';
import type { Dispatcher, Lane } from './dispatcher.js';
import { PartitionWork, type Harvest, type Settle } from './partition-work.js';
import type { InputRecord } from './records.js';
import { Writer } from './writer.js';

/** For waiting records, and again for finished ones, shared among the partitions. */
const BUFFER_BYTES = 8 * 1024 * 1024;
const MIN_PARTITION_BUFFER_BYTES = 512 * 1024;

export interface OwnerOptions {
  settle: Settle;
  commitIntervalMs: number;
  /** Resolves to each output topic's `maxRecordBytes` if all have this partition, and rejects with the fix if not. */
  prepareOutputs: (partition: number) => Promise<ReadonlyMap<string, number>>;
  /** Unset: the same number as the input's. */
  outputPartition?: (partition: number) => number;
  /** Records from these offsets on are left for a later run. */
  stopAt?: ReadonlyMap<number, number>;
}

export function transactionalId(groupId: string, topic: string, partition: number | 'start'): string {
  return `${groupId}.${topic}.${partition}`;
}

/**
 * Settles one partition exactly once. Group membership only says who ought to try: kafkajs lets an evicted
 * member commit. What makes it safe is that whoever commits has fenced the partition's transactional id,
 * and has read the checkpoint after that.
 */
export class PartitionOwner implements PartitionReader, Lane {
  readonly #bell = new Bell();
  readonly done: Promise<void>;
  #work: PartitionWork | undefined;
  #committed: Checkpoint = checkpointAt(0);
  /** A commit whose outcome is not known. */
  #inDoubt: { work: PartitionWork; harvest: Harvest } | undefined;
  #changed = false;
  #fenced = false;
  #draining = false;
  #lastCall = false;

  constructor(
    private readonly claim: Claim,
    private readonly dispatcher: Dispatcher,
    private readonly options: OwnerOptions,
  ) {
    const { runtime } = claim.member;
    dispatcher.add(this);
    claim.signal.addEventListener('abort', () => {
      dispatcher.remove(this);
      this.#work?.abandon();
    });
    this.done = supervise(runtime, claim.signal, () =>
      outlast(claim.name, runtime, claim.signal, () => this.#own()),
    );
  }

  receive(records: InputRecord[], position: number): void {
    const end = this.options.stopAt ? (this.options.stopAt.get(this.claim.partition) ?? 0) : Infinity;
    this.#work?.receive(
      end < position ? records.filter(({ offset }) => offset < end) : records,
      Math.min(position, end),
    );
    if ((this.#work?.waitingBytes ?? 0) > this.#bufferBytes) this.claim.hold(true);
    this.#touch();
    this.dispatcher.wake();
  }

  rewind(offset: number): void {
    if (this.#work) this.#takeUp(checkpointAt(offset), this.#work.surroundings.maxRecordBytes);
  }

  startNext(): boolean {
    const work = this.#work;
    if (!work || !this.#fenced || this.#draining || work.finishedBytes > this.#bufferBytes) return false;
    const started = work.startNext();
    if (work.waitingBytes < this.#bufferBytes / 2) this.claim.hold(false);
    return started;
  }

  hurry(): void {
    this.#bell.ring();
  }

  /** Starts nothing more. `done` resolves when the running calls are committed. */
  drain(): void {
    this.#draining = true;
    this.#bell.ring();
  }

  /** Gives up on the running calls. `done` resolves when the finished ones are committed. */
  lastCall(): void {
    this.#lastCall = true;
    this.#bell.ring();
  }

  get #bufferBytes(): number {
    return Math.max(MIN_PARTITION_BUFFER_BYTES, BUFFER_BYTES / this.claim.member.claimCount);
  }

  get #drained(): boolean {
    return this.#lastCall || (this.#draining && !this.#work?.running);
  }

  /** One writer's life. Any failure ends it, and the next starts from what the broker holds. */
  async #own(): Promise<void> {
    const { member, partition, signal } = this.claim;
    const { groupId, topic } = member.membership;
    if (this.#draining && !this.#work) return;
    const maxRecordBytes = await this.options.prepareOutputs(partition);
    // Without this, an evicted owner and the rightful one would fence each other for ever.
    await member.nextHeartbeat(signal);
    const writer = await Writer.fence(member.cluster.connection, transactionalId(groupId, topic, partition));
    try {
      const checkpoint = await this.#readCheckpoint();
      signal.throwIfAborted();
      this.#reconcile(checkpoint, maxRecordBytes);
      this.#fenced = true;
      this.dispatcher.wake();
      await this.#commitUntilDrained(writer);
    } finally {
      this.#fenced = false;
      await writer.close();
    }
  }

  async #readCheckpoint(): Promise<Checkpoint> {
    const { member, partition } = this.claim;
    const { groupId, topic } = member.membership;
    const committed = (await member.cluster.committed(groupId, topic)).get(partition);
    if (committed) return decodeCheckpoint(committed);
    return checkpointAt((await member.cluster.extents(topic)).get(partition)?.low ?? 0);
  }

  /** Work in hand is kept if the broker holds our last commit. Otherwise someone else has been here. */
  #reconcile(checkpoint: Checkpoint, maxRecordBytes: ReadonlyMap<string, number>): void {
    if (this.#inDoubt && sameCheckpoint(checkpoint, this.#inDoubt.harvest.checkpoint)) this.#confirm();
    this.#inDoubt = undefined;
    const sameLimits = isDeepStrictEqual(maxRecordBytes, this.#work?.surroundings.maxRecordBytes);
    if (!sameLimits || !sameCheckpoint(checkpoint, this.#committed)) this.#takeUp(checkpoint, maxRecordBytes);
    this.#committed = checkpoint;
    this.#changed = true;
  }

  #takeUp(checkpoint: Checkpoint, maxRecordBytes: ReadonlyMap<string, number>): void {
    this.#work?.abandon();
    this.#work = new PartitionWork(checkpoint, {
      settle: this.options.settle,
      dispatcher: this.dispatcher,
      maxRecordBytes,
      onFinished: () => this.#touch(),
      onError: this.claim.member.runtime.crash,
    });
    this.claim.hold(false);
    this.claim.readFrom(resumeOffset(checkpoint));
    this.#touch();
  }

  async #commitUntilDrained(writer: Writer): Promise<void> {
    const { signal, member, name } = this.claim;
    const pressing = (): boolean =>
      this.#drained ||
      this.dispatcher.commitsAreUrgent ||
      (this.#work?.finishedBytes ?? 0) > this.#bufferBytes / 2;
    for (let due = 0, last = false; !last;) {
      await this.#bell.until(() => this.#changed || this.#drained, signal);
      await this.#bell.until(pressing, signal, due - performance.now());
      due = performance.now() + this.options.commitIntervalMs;
      last = this.#drained;
      this.#changed = false;
      if (this.#work) await this.#commit(writer, this.#work);
      member.runtime.health.clear(name);
    }
  }

  async #commit(writer: Writer, work: PartitionWork): Promise<void> {
    const { partition, member } = this.claim;
    const harvest = work.harvest();
    // A checkpoint that only lists newly started records saves no work.
    if (
      harvest.settlements.length === 0 &&
      resumeOffset(harvest.checkpoint) === resumeOffset(this.#committed)
    )
      return;
    this.#inDoubt = { work, harvest };
    await writer.commit({
      records: harvest.settlements.flatMap(({ outputs }) => outputs),
      partition: this.options.outputPartition?.(partition) ?? partition,
      maxRecordBytes: work.surroundings.maxRecordBytes,
      groupId: member.membership.groupId,
      topic: member.membership.topic,
      offsets: new Map([[partition, encodeCheckpoint(harvest.checkpoint)]]),
    });
    this.#confirm();
  }

  #confirm(): void {
    if (!this.#inDoubt) return;
    this.#inDoubt.work.committed(this.#inDoubt.harvest);
    this.#committed = this.#inDoubt.harvest.checkpoint;
    this.#inDoubt = undefined;
  }

  #touch(): void {
    this.#changed = true;
    this.#bell.ring();
  }
}

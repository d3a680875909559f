import { isDeepStrictEqual } from 'node:util';
import { Notifier } from '../../runtime/notifier.js';
import { retryUntilAvailable, supervise } from '../../runtime/runtime.js';
import type { InputRecord } from '../driver/records.js';
import type { AssignedPartition, PartitionReader } from '../group/assigned-partition.js';
import {
  checkpointAt,
  decodeCheckpoint,
  encodeCheckpoint,
  resumeOffset,
  sameCheckpoint,
  type Checkpoint,
} from './checkpoint.js';
import type { Dispatcher, PartitionQueue } from './dispatcher.js';
import { PartitionWork, type PendingCommit, type RecordHandler } from './partition-work.js';
import { TransactionalProducer } from './transactional-producer.js';

/** For waiting records, and again for finished ones, shared among the partitions. */
const BUFFER_BYTES = 8 * 1024 * 1024;
const MIN_PARTITION_BUFFER_BYTES = 512 * 1024;

export interface OwnerOptions {
  handle: RecordHandler;
  /** It must be the same for a partition in every process, since that is what lets one owner fence another. */
  transactionalId: (partition: number) => string;
  commitIntervalMs: number;
  /** Resolves to each output topic's `maxRecordBytes` if all have this partition, and rejects with the fix if not. */
  prepareOutputs: (partition: number) => Promise<ReadonlyMap<string, number>>;
  /** Unset: the same number as the input's. */
  outputPartition?: (partition: number) => number;
  /** Records from these offsets on are left for a later run. */
  stopAt?: ReadonlyMap<number, number>;
}

/**
 * Settles one partition exactly once. Group membership only says who ought to try: kafkajs lets an evicted
 * member commit. What makes it safe is that whoever commits has fenced the partition's transactional id,
 * and has read the checkpoint after that.
 */
export class PartitionOwner implements PartitionReader, PartitionQueue {
  readonly #notifier = new Notifier();
  readonly done: Promise<void>;
  #work: PartitionWork | undefined;
  #committed: Checkpoint = checkpointAt(0);
  /** A commit whose outcome is not known. */
  #inDoubt: { work: PartitionWork; pending: PendingCommit } | undefined;
  #changed = false;
  #fenced = false;
  #draining = false;
  #abandonRunning = false;

  constructor(
    private readonly assigned: AssignedPartition,
    private readonly dispatcher: Dispatcher,
    private readonly options: OwnerOptions,
  ) {
    const { runtime } = assigned.member;
    dispatcher.add(this);
    assigned.signal.addEventListener('abort', () => {
      dispatcher.remove(this);
      this.#work?.abandon();
    });
    this.done = supervise(runtime, assigned.signal, () =>
      retryUntilAvailable(assigned.name, runtime, assigned.signal, () => this.#own()),
    );
  }

  receive(records: InputRecord[], position: number): void {
    const end = this.options.stopAt ? (this.options.stopAt.get(this.assigned.partition) ?? 0) : Infinity;
    this.#work?.receive(
      end < position ? records.filter(({ offset }) => offset < end) : records,
      Math.min(position, end),
    );
    if ((this.#work?.waitingBytes ?? 0) > this.#bufferBytes) this.assigned.hold(true);
    this.#touch();
    this.dispatcher.wake();
  }

  rewind(offset: number): void {
    if (this.#work) this.#resumeFrom(checkpointAt(offset), this.#work.options.maxRecordBytes);
  }

  startNext(): boolean {
    const work = this.#work;
    if (!work || !this.#fenced || this.#draining || work.finishedBytes > this.#bufferBytes) return false;
    const started = work.startNext();
    if (work.waitingBytes < this.#bufferBytes / 2) this.assigned.hold(false);
    return started;
  }

  commitNow(): void {
    this.#notifier.notifyAll();
  }

  /** Starts nothing more. `done` resolves when the running calls are committed. */
  drain(): void {
    this.#draining = true;
    this.#notifier.notifyAll();
  }

  /** Gives up on the running calls. `done` resolves when the finished ones are committed. */
  abandonRunning(): void {
    this.#abandonRunning = true;
    this.#notifier.notifyAll();
  }

  get #bufferBytes(): number {
    return Math.max(MIN_PARTITION_BUFFER_BYTES, BUFFER_BYTES / this.assigned.member.partitionCount);
  }

  get #drained(): boolean {
    return this.#abandonRunning || (this.#draining && !this.#work?.running);
  }

  /** One producer's life. Any failure ends it, and the next starts from what the broker holds. */
  async #own(): Promise<void> {
    const { member, partition, signal } = this.assigned;
    if (this.#draining && !this.#work) return;
    const maxRecordBytes = await this.options.prepareOutputs(partition);
    // Without this, an evicted owner and the rightful one would fence each other for ever.
    await member.nextHeartbeat(signal);
    const producer = await TransactionalProducer.fence(
      member.cluster.connection,
      this.options.transactionalId(partition),
    );
    try {
      const checkpoint = await this.#readCheckpoint();
      signal.throwIfAborted();
      this.#reconcile(checkpoint, maxRecordBytes);
      this.#fenced = true;
      this.dispatcher.wake();
      await this.#commitUntilDrained(producer);
    } finally {
      this.#fenced = false;
      await producer.close();
    }
  }

  async #readCheckpoint(): Promise<Checkpoint> {
    const { member, partition } = this.assigned;
    const { groupId, topic } = member.membership;
    const committed = (await member.cluster.committed(groupId, topic)).get(partition);
    if (committed) return decodeCheckpoint(committed);
    return checkpointAt((await member.cluster.offsetRanges(topic)).get(partition)?.low ?? 0);
  }

  /** Work in hand is kept if the broker holds our last commit. Otherwise someone else has been here. */
  #reconcile(checkpoint: Checkpoint, maxRecordBytes: ReadonlyMap<string, number>): void {
    if (this.#inDoubt && sameCheckpoint(checkpoint, this.#inDoubt.pending.checkpoint)) this.#confirm();
    this.#inDoubt = undefined;
    const sameLimits = isDeepStrictEqual(maxRecordBytes, this.#work?.options.maxRecordBytes);
    if (!sameLimits || !sameCheckpoint(checkpoint, this.#committed))
      this.#resumeFrom(checkpoint, maxRecordBytes);
    this.#committed = checkpoint;
    this.#changed = true;
  }

  #resumeFrom(checkpoint: Checkpoint, maxRecordBytes: ReadonlyMap<string, number>): void {
    this.#work?.abandon();
    this.#work = new PartitionWork(checkpoint, {
      handle: this.options.handle,
      dispatcher: this.dispatcher,
      maxRecordBytes,
      onFinished: () => this.#touch(),
      onError: this.assigned.member.runtime.crash,
    });
    this.assigned.hold(false);
    this.assigned.readFrom(resumeOffset(checkpoint));
    this.#touch();
  }

  async #commitUntilDrained(producer: TransactionalProducer): Promise<void> {
    const { signal, member, name } = this.assigned;
    const pressing = (): boolean =>
      this.#drained ||
      this.dispatcher.commitsAreUrgent ||
      (this.#work?.finishedBytes ?? 0) > this.#bufferBytes / 2;
    for (let due = 0, last = false; !last;) {
      await this.#notifier.waitUntil(() => this.#changed || this.#drained, signal);
      await this.#notifier.waitUntil(pressing, signal, due - performance.now());
      due = performance.now() + this.options.commitIntervalMs;
      last = this.#drained;
      this.#changed = false;
      if (this.#work) await this.#commit(producer, this.#work);
      member.runtime.health.clear(name);
    }
  }

  async #commit(producer: TransactionalProducer, work: PartitionWork): Promise<void> {
    const { partition, member } = this.assigned;
    const pending = work.pendingCommit();
    // A checkpoint that only lists newly started records saves no work.
    if (pending.handled.length === 0 && resumeOffset(pending.checkpoint) === resumeOffset(this.#committed))
      return;
    this.#inDoubt = { work, pending };
    await producer.commit({
      records: pending.handled.flatMap(({ outputs }) => outputs),
      partition: this.options.outputPartition?.(partition) ?? partition,
      maxRecordBytes: work.options.maxRecordBytes,
      groupId: member.membership.groupId,
      topic: member.membership.topic,
      offsets: new Map([[partition, encodeCheckpoint(pending.checkpoint)]]),
    });
    this.#confirm();
  }

  #confirm(): void {
    if (!this.#inDoubt) return;
    this.#inDoubt.work.committed(this.#inDoubt.pending);
    this.#committed = this.#inDoubt.pending.checkpoint;
    this.#inDoubt = undefined;
  }

  #touch(): void {
    this.#changed = true;
    this.#notifier.notifyAll();
  }
}

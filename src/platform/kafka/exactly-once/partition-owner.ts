import { isDeepStrictEqual } from 'node:util';
import { retryUntilAvailable, supervise } from '../../runtime/runtime.js';
import { Notifier } from '../../runtime/waiting.js';
import type { InputRecord } from '../driver/records.js';
import { withLeaderEpoch } from '../driver/repairs/offset-commit.js';
import { NO_EPOCH, type Position } from '../driver/requests.js';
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
import { PartitionWork, type OpenHandler, type PendingCommit, type RecordHandler } from './partition-work.js';
import { TransactionalProducer } from './transactional-producer.js';

/** The limit for waiting records, and separately for uncommitted output. The partitions share it. */
const BUFFER_BYTES = 8 * 1024 * 1024;
const MIN_PARTITION_BUFFER_BYTES = 512 * 1024;

export interface OwnerOptions {
  handle: RecordHandler | { open: OpenHandler };
  /** Must give the same id for a partition in every process, so that a new owner fences the old one. */
  transactionalId: (partition: number) => string;
  commitIntervalMs: number;
  /** Resolves to each output topic's size limit. Rejects, saying what to do, if one lacks this partition. */
  prepareOutputs: (partition: number) => Promise<ReadonlyMap<string, number>>;
  /** The partition to write to. By default it has the same number as the input partition. */
  outputPartition?: (partition: number) => number;
  /** Records from these offsets on are left for a later run. */
  stopAt?: ReadonlyMap<number, number>;
}

/**
 * Processes one partition exactly once.
 *
 * Group membership alone cannot guarantee that. A worker can stall, be evicted, and wake up after its
 * partition has moved to another worker, and kafkajs still lets it commit. So an owner first fences the
 * partition's transactional id, and only then reads the checkpoint. If the old owner committed before the
 * fence, we see its commit. If it tries afterwards, the broker rejects it. Both may have called the handler
 * for a record, but only one output is committed.
 */
export class PartitionOwner implements PartitionReader, PartitionQueue {
  readonly #notifier = new Notifier();
  readonly done: Promise<void>;
  #work: PartitionWork | undefined;
  #committed: Checkpoint = checkpointAt(0);
  /** A commit that is in flight, or that returned an error and may still have succeeded on the broker. */
  #unconfirmed: { work: PartitionWork; pending: PendingCommit } | undefined;
  #changed = false;
  #mayCommit = false;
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
      retryUntilAvailable(assigned.name, runtime, assigned.signal, () => this.#fenceAndProcess()),
    );
  }

  receive(records: InputRecord[], position: number): void {
    const end = this.options.stopAt ? (this.options.stopAt.get(this.assigned.partition) ?? 0) : Infinity;
    this.#work?.receive(
      end < position ? records.filter(({ offset }) => offset < end) : records,
      Math.min(position, end),
    );
    if ((this.#work?.waitingBytes ?? 0) > this.#bufferBytes) this.assigned.setBackpressure(true);
    this.#markChanged();
    this.dispatcher.wake();
  }

  rewind(offset: number): void {
    // Records before `offset` that were not yet committed are still in the log, and still have to be handled.
    const { next, unfinished, state } = this.#committed;
    const checkpoint = {
      next: Math.min(next, offset),
      unfinished: unfinished.filter((one) => one < offset),
      state,
    };
    if (this.#work) this.#resumeFrom(checkpoint, this.#work.options.maxRecordBytes);
  }

  startNext(): boolean {
    const work = this.#work;
    if (!work || !this.#mayCommit || this.#draining || work.finishedBytes > this.#bufferBytes) return false;
    const started = work.startNext();
    if (work.waitingBytes < this.#bufferBytes / 2) this.assigned.setBackpressure(false);
    return started;
  }

  commitNow(): void {
    this.#notifier.notifyAll();
  }

  /** Stops starting records. `done` resolves once the running ones have finished and been committed. */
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

  /**
   * Runs one producer until it fails or drains. A retry fences again and rereads the committed checkpoint.
   */
  async #fenceAndProcess(): Promise<void> {
    const { member, partition, signal } = this.assigned;
    if (this.#draining && !this.#work) return;
    const maxRecordBytes = await this.options.prepareOutputs(partition);
    // An evicted owner sees its commit fail and retries here. If it fenced at once, it would fence the new
    // owner, which would fence it back, forever. A successful heartbeat shows that we are still a member.
    await member.nextHeartbeat(signal);
    const producer = await TransactionalProducer.fence(
      member.cluster.connection,
      this.options.transactionalId(partition),
    );
    try {
      const { checkpoint, leaderEpoch } = await this.#readCheckpoint();
      signal.throwIfAborted();
      this.#reconcile(checkpoint, leaderEpoch, maxRecordBytes);
      this.#mayCommit = true;
      this.dispatcher.wake();
      await this.#commitUntilDrained(producer);
    } finally {
      this.#mayCommit = false;
      await producer.close();
    }
  }

  async #readCheckpoint(): Promise<{ checkpoint: Checkpoint; leaderEpoch: number }> {
    const { member, partition } = this.assigned;
    const { groupId, topic } = member.membership;
    const committed = await member.cluster.stableCommitted(groupId, { topic, partition });
    if (committed) return { checkpoint: decodeCheckpoint(committed), leaderEpoch: committed.leaderEpoch };
    const { low = 0 } = (await member.cluster.offsetRanges(topic)).get(partition) ?? {};
    return { checkpoint: checkpointAt(low), leaderEpoch: NO_EPOCH };
  }

  /**
   * Decides whether the work in memory is still valid after fencing. If the broker has the checkpoint of our
   * unconfirmed commit, that commit succeeded and only its response was lost. If the broker has anything but
   * our last commit, someone else has moved the offset, so we discard our work and resume from theirs. We
   * also start over if a topic's size limit changed, since our output was sized for the old limit.
   */
  #reconcile(checkpoint: Checkpoint, leaderEpoch: number, maxRecordBytes: ReadonlyMap<string, number>): void {
    if (this.#unconfirmed && sameCheckpoint(checkpoint, this.#unconfirmed.pending.checkpoint))
      this.#confirmCommit();
    this.#unconfirmed = undefined;
    const sameLimits = isDeepStrictEqual(maxRecordBytes, this.#work?.options.maxRecordBytes);
    if (!sameLimits || !sameCheckpoint(checkpoint, this.#committed))
      this.#resumeFrom(checkpoint, maxRecordBytes, { offset: checkpoint.next, leaderEpoch });
    this.#committed = checkpoint;
    this.#changed = true;
  }

  #resumeFrom(
    checkpoint: Checkpoint,
    maxRecordBytes: ReadonlyMap<string, number>,
    furthest?: Position,
  ): void {
    this.#work?.abandon();
    this.#work = new PartitionWork(checkpoint, {
      partition: this.assigned.partition,
      handle: this.options.handle,
      dispatcher: this.dispatcher,
      maxRecordBytes,
      onFinished: () => this.#markChanged(),
      onError: this.assigned.member.runtime.crash,
    });
    this.assigned.setBackpressure(false);
    this.assigned.readFrom(this.#work.readFrom, furthest);
    this.#markChanged();
  }

  async #commitUntilDrained(producer: TransactionalProducer): Promise<void> {
    const { signal, member, name } = this.assigned;
    const mustCommitNow = (): boolean =>
      this.#drained ||
      this.dispatcher.commitsAreUrgent ||
      (this.#work?.finishedBytes ?? 0) > this.#bufferBytes / 2;
    for (let due = 0, last = false; !last;) {
      await this.#notifier.waitUntil(() => this.#changed || this.#drained, signal);
      await this.#notifier.waitUntil(mustCommitNow, signal, due - performance.now());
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
    // Nothing has finished and the offset has not moved, so a commit would save no work after a crash.
    if (pending.handled.length === 0 && resumeOffset(pending.checkpoint) === resumeOffset(this.#committed))
      return;
    this.#unconfirmed = { work, pending };
    const { offset, metadata } = encodeCheckpoint(pending.checkpoint);
    await producer.commit({
      records: pending.handled.flatMap(({ outputs }) => outputs),
      partition: this.options.outputPartition?.(partition) ?? partition,
      maxRecordBytes: work.options.maxRecordBytes,
      groupId: member.membership.groupId,
      topic: member.membership.topic,
      offsets: new Map([
        [partition, { offset, metadata: withLeaderEpoch(metadata, this.assigned.leaderEpoch) }],
      ]),
    });
    this.#confirmCommit();
  }

  #confirmCommit(): void {
    if (!this.#unconfirmed) return;
    this.#unconfirmed.work.committed(this.#unconfirmed.pending);
    this.#committed = this.#unconfirmed.pending.checkpoint;
    this.#unconfirmed = undefined;
  }

  #markChanged(): void {
    this.#changed = true;
    this.#notifier.notifyAll();
  }
}

import { messageOf } from '../../runtime/errors.js';
import {
  finishesWithin,
  retryUntilAvailable,
  supervise,
  type Runtime,
  type Stoppable,
} from '../../runtime/runtime.js';
import { Notifier } from '../../runtime/waiting.js';
import type { Cluster } from '../driver/cluster.js';
import { memoryOf, type InputRecord } from '../driver/records.js';
import { withLeaderEpoch } from '../driver/repairs/offset-commit.js';
import { NO_EPOCH, type Position } from '../driver/requests.js';
import type { AssignedPartition, PartitionReader } from './assigned-partition.js';
import { GroupMember, type Membership } from './member.js';

const BATCH_BYTES = 8 * 1024 * 1024;
/** Much of a delivery's cost is fixed. So after a slow one, the interval is this many times its length, up to as many intervals. */
const SLOW_FACTOR = 4;
const STOP_TIMEOUT_MS = 5000;

/** How far the deliveries from one partition have come. */
interface Progress extends Position {
  partition: number;
  /** The timestamp of the last record before `offset`, if that is known. */
  lastRecordAt: number | undefined;
  /** Retention has deleted records after the position that was last written, before they could be read. */
  missedRecords: boolean;
}

/**
 * The positions that a destination keeps beside its records. If the destination goes back in time, as a restored
 * backup does, they go back with it, and the records in between are delivered again.
 */
export interface OwnPositions {
  /** `start` means that the destination needs all that the topic holds. */
  read(partition: number): Promise<Position | 'start' | undefined>;
  write(progress: Progress[]): Promise<void>;
}

export interface BatchOptions extends Membership {
  /** The minimum time between deliveries. A full batch is delivered without waiting. */
  intervalMs: number;
  /**
   * Identifies where the records go, and is committed as offset metadata. Offsets committed for a different
   * destination are ignored, so a new destination is filled from the start of the topic.
   */
  destination: string;
  ownPositions?: OwnPositions;
  /**
   * Must retry through outages. A rejection crashes the service unless `signal` aborted. `maybeRepeated`
   * means that some records were written before we were assigned their partition. The previous owner may have
   * delivered those and then stopped before committing.
   */
  deliver(records: InputRecord[], signal: AbortSignal, maybeRepeated: boolean): Promise<void>;
}

/** Delivers committed records in batches, at least once. Offsets are committed after each delivery. */
export class BatchConsumer implements Stoppable {
  readonly #notifier = new Notifier();
  readonly #stopped = new AbortController();
  readonly #partitions = new Set<AssignedPartition>();
  readonly #member: GroupMember;
  readonly #running: Promise<void>;
  #records: InputRecord[] = [];
  #bytes = 0;
  #positions = new Map<AssignedPartition, Progress>();
  #maybeRepeated = false;
  #stopping = false;

  constructor(
    cluster: Cluster,
    private readonly options: BatchOptions,
    private readonly runtime: Runtime,
  ) {
    this.#member = new GroupMember(cluster, options, runtime, (assigned) => this.#open(assigned));
    this.#running = supervise(runtime, this.#stopped.signal, () => this.#deliverUntilStopped());
  }

  async stop(): Promise<void> {
    this.#stopping = true;
    this.#notifier.notifyAll();
    await finishesWithin(STOP_TIMEOUT_MS, this.#running);
    this.#stopped.abort();
    await this.#member.leave();
  }

  #open(assigned: AssignedPartition): PartitionReader {
    this.#partitions.add(assigned);
    assigned.signal.addEventListener('abort', () => this.#partitions.delete(assigned));
    const { partition, member, name, signal } = assigned;
    let backlogEnd = 0;
    void supervise(this.runtime, signal, async () => {
      const start = await retryUntilAvailable(name, this.runtime, signal, async () => {
        const { low = 0, high = 0 } =
          (await member.cluster.offsetRanges(this.options.topic)).get(partition) ?? {};
        backlogEnd = high;
        return this.#startOf(assigned, low);
      });
      assigned.readFrom(start.offset, start);
    });
    let missedRecords = false;
    const receive = (records: InputRecord[], offset: number): void => {
      for (const record of records) {
        this.#records.push(record);
        this.#bytes += memoryOf(record);
      }
      this.#maybeRepeated ||= (records[0]?.offset ?? Infinity) < backlogEnd;
      const earlier = this.#positions.get(assigned);
      this.#positions.set(assigned, {
        partition,
        offset,
        leaderEpoch: assigned.leaderEpoch,
        lastRecordAt: records.at(-1)?.timestamp ?? earlier?.lastRecordAt,
        missedRecords: missedRecords || earlier?.missedRecords === true,
      });
      missedRecords = false;
      if (this.#bytes >= BATCH_BYTES) for (const held of this.#partitions) held.setBackpressure(true);
      this.#notifier.notifyAll();
    };
    return { receive, rewind: (offset) => receive([], offset), missed: () => void (missedRecords = true) };
  }

  /** The lower of the group's position and the destination's own. `low` is the oldest offset that the log holds. */
  async #startOf({ member, partition }: AssignedPartition, low: number): Promise<Position> {
    const { groupId, topic, destination, ownPositions } = this.options;
    const committed = await member.cluster.stableCommitted(groupId, { topic, partition });
    const isOurs = committed !== undefined && (committed.metadata ?? destination) === destination;
    if (committed && !isOurs)
      this.runtime.log.info({ topic, partition }, 'The destination is new, so it is filled from the start');
    const oldest = { offset: low, leaderEpoch: NO_EPOCH };
    const ofGroup = isOurs ? committed : oldest;
    if (!ownPositions) return ofGroup;

    const own = await ownPositions.read(partition);
    if (own === 'start') return oldest;
    if (own) return own.offset < ofGroup.offset ? own : ofGroup;
    // We commit a leader epoch only after writing a position. So this destination is older than its first position.
    if (ofGroup.leaderEpoch !== NO_EPOCH) return { offset: 0, leaderEpoch: NO_EPOCH };
    await ownPositions.write([{ ...ofGroup, partition, lastRecordAt: undefined, missedRecords: false }]);
    return ofGroup;
  }

  async #deliverUntilStopped(): Promise<void> {
    const { signal } = this.#stopped;
    for (let due = 0, last = false; !last;) {
      await this.#notifier.waitUntil(() => this.#positions.size > 0 || this.#stopping, signal);
      await this.#notifier.waitUntil(
        () => this.#bytes >= BATCH_BYTES || this.#stopping,
        signal,
        due - performance.now(),
      );
      const started = performance.now();
      last = this.#stopping;
      const [records, positions, maybeRepeated] = [this.#records, this.#positions, this.#maybeRepeated];
      this.#maybeRepeated = false;
      [this.#records, this.#bytes, this.#positions] = [[], 0, new Map<AssignedPartition, Progress>()];
      for (const assigned of this.#partitions) assigned.setBackpressure(false);
      if (records.length > 0) await this.options.deliver(records, signal, maybeRepeated);
      const owned = [...positions].filter(([assigned]) => !assigned.signal.aborted);
      if (owned.length > 0) await this.#commit(owned);
      const { intervalMs } = this.options;
      due =
        started +
        Math.min(Math.max(intervalMs, SLOW_FACTOR * (performance.now() - started)), SLOW_FACTOR * intervalMs);
    }
  }

  async #commit(positions: [AssignedPartition, Progress][]): Promise<void> {
    const { topic, destination, ownPositions } = this.options;
    await retryUntilAvailable(`${topic} positions`, this.runtime, this.#stopped.signal, async () =>
      ownPositions?.write(positions.map(([, progress]) => progress)),
    );
    const { consumer } = this.#member;
    try {
      await consumer?.commitOffsets(
        positions.map(([, { partition, offset, leaderEpoch }]) => ({
          topic,
          partition,
          offset: String(offset),
          metadata: withLeaderEpoch(destination, leaderEpoch),
        })),
      );
      // A crashed consumer resolves without committing, so only trust this if it is still the current one.
      if (consumer && consumer === this.#member.consumer) return;
    } catch (error) {
      this.runtime.log.debug({ topic }, `Offsets will be committed with the next batch: ${messageOf(error)}`);
    }
    for (const [assigned, progress] of positions)
      if (!this.#positions.has(assigned))
        this.#positions.set(assigned, { ...progress, missedRecords: false });
  }
}

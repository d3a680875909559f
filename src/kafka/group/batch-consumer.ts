import { messageOf } from '../../runtime/errors.js';
import { Notifier } from '../../runtime/notifier.js';
import {
  finishesWithin,
  retryUntilAvailable,
  supervise,
  type Runtime,
  type Stoppable,
} from '../../runtime/runtime.js';
import type { Cluster, OffsetRange } from '../driver/cluster.js';
import { memoryOf, type InputRecord } from '../driver/records.js';
import type { AssignedPartition, PartitionReader } from './assigned-partition.js';
import { GroupMember, type Membership } from './member.js';

const BATCH_BYTES = 8 * 1024 * 1024;
const STOP_TIMEOUT_MS = 5000;

export interface BatchOptions extends Membership {
  /** The minimum time between deliveries. A full batch is delivered without waiting. */
  intervalMs: number;
  /**
   * Identifies where the records go, and is committed as offset metadata. Offsets committed for a different
   * destination are ignored, so a new destination is filled from the start of the topic.
   */
  destination: string;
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
  #positions = new Map<AssignedPartition, number>();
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
    let backlog = { low: 0, high: 0 };
    void supervise(this.runtime, assigned.signal, async () => {
      backlog = await retryUntilAvailable(assigned.name, this.runtime, assigned.signal, () =>
        this.#backlogOf(assigned),
      );
      assigned.readFrom(backlog.low);
    });
    const receive = (records: InputRecord[], position: number): void => {
      for (const record of records) {
        this.#records.push(record);
        this.#bytes += memoryOf(record);
      }
      this.#maybeRepeated ||= (records[0]?.offset ?? Infinity) < backlog.high;
      this.#positions.set(assigned, position);
      if (this.#bytes >= BATCH_BYTES) for (const held of this.#partitions) held.setBackpressure(true);
      this.#notifier.notifyAll();
    };
    return { receive, rewind: (offset) => receive([], offset) };
  }

  async #backlogOf({ member, partition }: AssignedPartition): Promise<OffsetRange> {
    const { groupId, topic, destination } = this.options;
    const committed = (await member.cluster.committed(groupId, topic)).get(partition);
    const range = (await member.cluster.offsetRanges(topic)).get(partition) ?? { low: 0, high: 0 };
    if (committed && (committed.metadata ?? destination) === destination)
      return { ...range, low: committed.offset };
    if (committed)
      this.runtime.log.info({ topic, partition }, 'The destination is new, so it is filled from the start');
    return range;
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
      due = performance.now() + this.options.intervalMs;
      last = this.#stopping;
      const [records, positions, maybeRepeated] = [this.#records, this.#positions, this.#maybeRepeated];
      this.#maybeRepeated = false;
      [this.#records, this.#bytes, this.#positions] = [[], 0, new Map<AssignedPartition, number>()];
      for (const assigned of this.#partitions) assigned.setBackpressure(false);
      if (records.length > 0) await this.options.deliver(records, signal, maybeRepeated);
      await this.#commit([...positions].filter(([assigned]) => !assigned.signal.aborted));
    }
  }

  async #commit(positions: [AssignedPartition, number][]): Promise<void> {
    if (positions.length === 0) return;
    const { topic, destination } = this.options;
    const { consumer } = this.#member;
    try {
      await consumer?.commitOffsets(
        positions.map(([{ partition }, offset]) => ({
          topic,
          partition,
          offset: String(offset),
          metadata: destination,
        })),
      );
      // A crashed consumer resolves without committing, so only trust this if it is still the current one.
      if (consumer && consumer === this.#member.consumer) return;
    } catch (error) {
      this.runtime.log.debug({ topic }, `Offsets will be committed with the next batch: ${messageOf(error)}`);
    }
    for (const [assigned, offset] of positions)
      if (!this.#positions.has(assigned)) this.#positions.set(assigned, offset);
  }
}

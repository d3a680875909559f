import { Bell } from '../runtime/bell.js';
import { messageOf } from '../runtime/errors.js';
import { outlast, supervise, within, type Runtime, type Stoppable } from '../runtime/runtime.js';
import type { Claim, PartitionReader } from './claim.js';
import type { Cluster, Extent } from './cluster.js';
import { Member, type Membership } from './member.js';
import { memoryOf, type InputRecord } from './records.js';

const BATCH_BYTES = 8 * 1024 * 1024;
const STOP_TIMEOUT_MS = 5000;

export interface BatchOptions extends Membership {
  /** The least time between two deliveries of less than a full batch. */
  intervalMs: number;
  /**
   * Names where the records go, and is committed with the offsets. Offsets that were committed for another
   * destination say nothing about this one, which is then filled from the start of the topic.
   */
  destination: string;
  /**
   * It waits out outages, and rejects only to crash or because `signal` aborted. `maybeRepeated`: some of the
   * records were in the log before their partition came to us, so an earlier owner may have delivered them.
   */
  deliver(records: InputRecord[], signal: AbortSignal, maybeRepeated: boolean): Promise<void>;
}

/** Delivers each committed record at least once: in batches, and committing offsets afterwards. */
export class BatchConsumer implements Stoppable {
  readonly #bell = new Bell();
  readonly #stopped = new AbortController();
  readonly #claims = new Set<Claim>();
  readonly #member: Member;
  readonly #running: Promise<void>;
  #records: InputRecord[] = [];
  #bytes = 0;
  #positions = new Map<Claim, number>();
  #maybeRepeated = false;
  #stopping = false;

  constructor(
    cluster: Cluster,
    private readonly options: BatchOptions,
    private readonly runtime: Runtime,
  ) {
    this.#member = new Member(cluster, options, runtime, (claim) => this.#open(claim));
    this.#running = supervise(runtime, this.#stopped.signal, () => this.#deliverUntilStopped());
  }

  async stop(): Promise<void> {
    this.#stopping = true;
    this.#bell.ring();
    await within(STOP_TIMEOUT_MS, this.#running);
    this.#stopped.abort();
    await this.#member.leave();
  }

  #open(claim: Claim): PartitionReader {
    this.#claims.add(claim);
    claim.signal.addEventListener('abort', () => this.#claims.delete(claim));
    let inherited = { low: 0, high: 0 };
    void supervise(this.runtime, claim.signal, async () => {
      inherited = await outlast(claim.name, this.runtime, claim.signal, () => this.#backlogOf(claim));
      claim.readFrom(inherited.low);
    });
    const receive = (records: InputRecord[], position: number): void => {
      for (const record of records) {
        this.#records.push(record);
        this.#bytes += memoryOf(record);
      }
      this.#maybeRepeated ||= (records[0]?.offset ?? Infinity) < inherited.high;
      this.#positions.set(claim, position);
      if (this.#bytes >= BATCH_BYTES) for (const held of this.#claims) held.hold(true);
      this.#bell.ring();
    };
    return { receive, rewind: (offset) => receive([], offset) };
  }

  async #backlogOf({ member, partition }: Claim): Promise<Extent> {
    const { groupId, topic, destination } = this.options;
    const committed = (await member.cluster.committed(groupId, topic)).get(partition);
    const extent = (await member.cluster.extents(topic)).get(partition) ?? { low: 0, high: 0 };
    if (committed && (committed.metadata ?? destination) === destination)
      return { ...extent, low: committed.offset };
    if (committed)
      this.runtime.log.info({ topic, partition }, 'The destination is new, so it is filled from the start');
    return extent;
  }

  async #deliverUntilStopped(): Promise<void> {
    const { signal } = this.#stopped;
    for (let due = 0, last = false; !last;) {
      await this.#bell.until(() => this.#positions.size > 0 || this.#stopping, signal);
      await this.#bell.until(
        () => this.#bytes >= BATCH_BYTES || this.#stopping,
        signal,
        due - performance.now(),
      );
      due = performance.now() + this.options.intervalMs;
      last = this.#stopping;
      const [records, positions, maybeRepeated] = [this.#records, this.#positions, this.#maybeRepeated];
      this.#maybeRepeated = false;
      [this.#records, this.#bytes, this.#positions] = [[], 0, new Map<Claim, number>()];
      for (const claim of this.#claims) claim.hold(false);
      if (records.length > 0) await this.options.deliver(records, signal, maybeRepeated);
      await this.#commit([...positions].filter(([claim]) => !claim.signal.aborted));
    }
  }

  async #commit(positions: [Claim, number][]): Promise<void> {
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
      // A consumer that has crashed resolves without committing.
      if (consumer && consumer === this.#member.consumer) return;
    } catch (error) {
      this.runtime.log.debug({ topic }, `Offsets will be committed with the next batch: ${messageOf(error)}`);
    }
    for (const [claim, offset] of positions)
      if (!this.#positions.has(claim)) this.#positions.set(claim, offset);
  }
}

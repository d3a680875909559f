import { fitsMetadata, resumeOffset, type Checkpoint } from './checkpoint.js';

/** One partition's account of what is waiting, started and finished. Offsets advance here and nowhere else. */
export class OffsetTracker<R extends { offset: number }> {
  /** In ascending order, since records start in that order. */
  readonly #unfinished: Set<number>;
  /** Unfinished under an earlier owner, and not yet fetched again. Descending. */
  readonly #awaited: number[];
  #waiting: R[] = [];
  #head = 0;
  #next: number;
  #position: number;

  constructor(checkpoint: Checkpoint) {
    this.#unfinished = new Set(checkpoint.unfinished);
    this.#awaited = checkpoint.unfinished.toReversed();
    this.#next = checkpoint.next;
    this.#position = resumeOffset(checkpoint);
  }

  /** Takes all that the log holds up to `position`, and returns the records that are still to do. */
  receive(records: readonly R[], position: number): R[] {
    const wanted = records.filter(({ offset }) => {
      if (offset < this.#position) return false;
      this.#giveUpBelow(offset);
      if (this.#awaited.at(-1) !== offset) return offset >= this.#next;
      this.#awaited.pop();
      return true;
    });
    this.#giveUpBelow(position);
    this.#position = Math.max(this.#position, position);
    if (wanted.length > 0) [this.#waiting, this.#head] = [this.#waiting.slice(this.#head).concat(wanted), 0];
    return wanted;
  }

  /** The next record, unless none waits or starting it could overflow the checkpoint. */
  start(): R | undefined {
    const record = this.#waiting[this.#head];
    if (!record) return undefined;
    if (record.offset >= this.#next) {
      const [lowest = record.offset] = this.#unfinished;
      if (!fitsMetadata(this.#unfinished.size + 1, record.offset + 1 - lowest)) return undefined;
      this.#unfinished.add(record.offset);
      this.#next = record.offset + 1;
    }
    if (++this.#head === this.#waiting.length) [this.#waiting, this.#head] = [[], 0];
    return record;
  }

  finish(offset: number): void {
    this.#unfinished.delete(offset);
  }

  /** True once the output of everything finished so far is committed with it. */
  checkpoint(): Checkpoint {
    // Offsets have gaps, for markers and compaction. Passing them lets a group reach the log's end.
    const reach = this.#waiting[this.#head]?.offset ?? this.#position;
    return { next: Math.max(this.#next, reach), unfinished: [...this.#unfinished] };
  }

  /** Compaction or retention took these records before they could be fetched again. */
  #giveUpBelow(offset: number): void {
    for (let gone; (gone = this.#awaited.at(-1)) !== undefined && gone < offset; this.#awaited.pop()) {
      this.#unfinished.delete(gone);
    }
  }
}

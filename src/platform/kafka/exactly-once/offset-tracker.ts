import { fitsMetadata, resumeOffset, type Checkpoint } from './checkpoint.js';

/** Tracks which records of a partition are waiting, started and finished. Offsets advance only here. */
export class OffsetTracker<R extends { offset: number }> {
  /** In ascending order, since records start in that order. */
  readonly #unfinished: Set<number>;
  /** Offsets that the previous owner left unfinished and we have not fetched again yet. Descending. */
  readonly #toRefetch: number[];
  #waiting: R[] = [];
  #head = 0;
  #next: number;
  #position: number;

  constructor(checkpoint: Checkpoint) {
    this.#unfinished = new Set(checkpoint.unfinished);
    this.#toRefetch = checkpoint.unfinished.toReversed();
    this.#next = checkpoint.next;
    this.#position = resumeOffset(checkpoint);
  }

  /** Takes every record fetched up to `position`, and returns those that still need processing. */
  receive(records: readonly R[], position: number): R[] {
    const wanted = records.filter(({ offset }) => {
      if (offset < this.#position) return false;
      this.#dropDeletedBelow(offset);
      if (this.#toRefetch.at(-1) !== offset) return offset >= this.#next;
      this.#toRefetch.pop();
      return true;
    });
    this.#dropDeletedBelow(position);
    this.#position = Math.max(this.#position, position);
    if (wanted.length > 0) [this.#waiting, this.#head] = [this.#waiting.slice(this.#head).concat(wanted), 0];
    return wanted;
  }

  /** Starts the next record, unless none is waiting or the checkpoint could outgrow the offset metadata. */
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

  /** Must be committed in the same transaction as the output of every record finished so far. */
  checkpoint(): Checkpoint {
    // Transaction markers and compaction leave gaps in the offsets. Skip them, or lag never reaches zero.
    const firstUnstarted = this.#waiting[this.#head]?.offset ?? this.#position;
    return { next: Math.max(this.#next, firstUnstarted), unfinished: [...this.#unfinished] };
  }

  /** Stops waiting for records that compaction or retention deleted before we could fetch them again. */
  #dropDeletedBelow(offset: number): void {
    for (let gone; (gone = this.#toRefetch.at(-1)) !== undefined && gone < offset; this.#toRefetch.pop()) {
      this.#unfinished.delete(gone);
    }
  }
}

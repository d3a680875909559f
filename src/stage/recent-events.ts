export interface Place {
  partition: number;
  offset: number;
}

/**
 * Spots a producer's copy of an event that was seen lately, to save judging it again.
 *
 * A record is a copy only of one at an earlier place. So a redelivery is never a copy of itself, and two
 * workers that saw a pair in opposite orders cannot each drop one of it.
 */
export class RecentEvents {
  #young = new Map<string, Place>();
  #old = new Map<string, Place>();

  /** Remembers at least the last `capacity` ids, and at most twice as many. */
  constructor(private readonly capacity: number = 50_000) {}

  isCopy(id: string, { partition, offset }: Place): boolean {
    const first = this.#young.get(id) ?? this.#old.get(id);
    if (first && (first.partition - partition || first.offset - offset) < 0) return true;
    if (this.#young.size >= this.capacity) [this.#old, this.#young] = [this.#young, new Map<string, Place>()];
    this.#young.set(id, { partition, offset });
    return false;
  }

  /** After a failure, so that sending the event again gives it another try. */
  forget(id: string): void {
    this.#young.delete(id);
    this.#old.delete(id);
  }
}

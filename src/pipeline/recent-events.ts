export interface Place {
  partition: number;
  offset: number;
}

/**
 * Detects recent events that a producer sent twice, so that the judge is not called again.
 *
 * A record only counts as a duplicate of one with a lower (partition, offset). A redelivered record is
 * therefore never its own duplicate. And if two workers see the same pair in opposite orders, they cannot
 * each drop a different one and lose both.
 */
export class RecentEvents {
  #current = new Map<string, Place>();
  #previous = new Map<string, Place>();

  /** Remembers at least the last `capacity` ids, and at most twice as many. */
  constructor(private readonly capacity: number = 50_000) {}

  isCopy(id: string, { partition, offset }: Place): boolean {
    const first = this.#current.get(id) ?? this.#previous.get(id);
    if (first && (first.partition - partition || first.offset - offset) < 0) return true;
    if (this.#current.size >= this.capacity)
      [this.#previous, this.#current] = [this.#current, new Map<string, Place>()];
    this.#current.set(id, { partition, offset });
    return false;
  }

  /** Call this after a failure, so that the event is judged again if it is resent. */
  forget(id: string): void {
    this.#current.delete(id);
    this.#previous.delete(id);
  }
}

/** Work that finishes without I/O would otherwise starve heartbeats and commits. */
const STARTS_PER_TURN = 32;

export interface Lane {
  /** Starts one record, and says whether there was one to start. */
  startNext(): boolean;
  /** Asked to commit now, not at its next interval. */
  hurry(): void;
}

/**
 * Shares `concurrency` calls among the partitions, in turn. Costly work that is started and not committed
 * stays within twice that, which bounds what a crash pays for again.
 */
export class Dispatcher {
  readonly #lanes = new Set<Lane>();
  #running = 0;
  #costlyUncommitted = 0;
  #scheduled = false;

  constructor(private readonly concurrency: number) {}

  get running(): number {
    return this.#running;
  }

  get commitsAreUrgent(): boolean {
    return this.#costlyUncommitted >= this.concurrency;
  }

  add(lane: Lane): void {
    this.#lanes.add(lane);
  }

  remove(lane: Lane): void {
    this.#lanes.delete(lane);
  }

  finished(costly: boolean): void {
    this.#running -= 1;
    if (costly && ++this.#costlyUncommitted === this.concurrency)
      for (const lane of this.#lanes) lane.hurry();
    this.wake();
  }

  /** This many costly results were committed, or thrown away. */
  released(costly: number): void {
    this.#costlyUncommitted -= costly;
    this.wake();
  }

  wake(): void {
    if (this.#scheduled) return;
    this.#scheduled = true;
    setImmediate(() => {
      this.#scheduled = false;
      this.#dispatch();
    });
  }

  #dispatch(): void {
    let starts = 0;
    // A lane that started something moves to the end of the set, where this loop meets it again.
    for (const lane of this.#lanes) {
      if (this.#running >= this.concurrency) return;
      if (this.#running + this.#costlyUncommitted >= 2 * this.concurrency) return;
      if (starts === STARTS_PER_TURN) return this.wake();
      if (!lane.startNext()) continue;
      this.#running += 1;
      starts += 1;
      this.#lanes.delete(lane);
      this.#lanes.add(lane);
    }
  }
}

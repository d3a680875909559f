/**
 * Yield to the event loop after this many starts, or work with no I/O would starve heartbeats and commits.
 */
const STARTS_PER_TURN = 32;

export interface PartitionQueue {
  /** Starts one record, and says whether there was one to start. */
  startNext(): boolean;
  /** Commits now instead of waiting for the next commit interval. */
  commitNow(): void;
}

/**
 * Shares `concurrency` handler calls among the partitions, round-robin. Running calls plus uncommitted costly
 * results never exceed twice `concurrency`. That limits how many paid calls a crash can repeat.
 */
export class Dispatcher {
  readonly #queues = new Set<PartitionQueue>();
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

  add(queue: PartitionQueue): void {
    this.#queues.add(queue);
  }

  remove(queue: PartitionQueue): void {
    this.#queues.delete(queue);
  }

  finished(costly: boolean): void {
    this.#running -= 1;
    if (costly && ++this.#costlyUncommitted === this.concurrency)
      for (const queue of this.#queues) queue.commitNow();
    this.wake();
  }

  /** Reports that this many costly results were committed or discarded. */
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
    // A queue that starts a record moves to the end of the set, so this loop visits it again.
    for (const queue of this.#queues) {
      if (this.#running >= this.concurrency) return;
      if (this.#running + this.#costlyUncommitted >= 2 * this.concurrency) return;
      if (starts === STARTS_PER_TURN) return this.wake();
      if (!queue.startNext()) continue;
      this.#running += 1;
      starts += 1;
      this.#queues.delete(queue);
      this.#queues.add(queue);
    }
  }
}

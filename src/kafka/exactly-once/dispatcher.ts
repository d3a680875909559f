/** Work that finishes without I/O would otherwise starve heartbeats and commits. */
const STARTS_PER_TURN = 32;

export interface PartitionQueue {
  /** Starts one record, and says whether there was one to start. */
  startNext(): boolean;
  /** Asked to commit now, not at its next interval. */
  commitNow(): void;
}

/**
 * Shares `concurrency` calls among the partitions, in turn. Costly work that is started and not committed
 * stays within twice that, which bounds what a crash pays for again.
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
    // A queue that started something moves to the end of the set, where this loop meets it again.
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

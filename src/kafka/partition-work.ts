import { setMaxListeners } from 'node:events';
import type { Checkpoint } from './checkpoint.js';
import type { Dispatcher } from './dispatcher.js';
import { Ledger } from './ledger.js';
import { memoryOf, type InputRecord, type OutputRecord } from './records.js';

export interface Settlement {
  /** Each within its topic's `maxRecordBytes`. None, to drop the record. */
  outputs: OutputRecord[];
  /** Doing it again would cost money. */
  costly: boolean;
}

/** Settles one record. It waits out outages. A rejection crashes the service, unless `signal` has aborted. */
export type Settle = (
  record: InputRecord,
  context: { signal: AbortSignal; maxRecordBytes: ReadonlyMap<string, number> },
) => Promise<Settlement>;

/** What had finished at one moment, with the checkpoint that says so. */
export interface Harvest {
  checkpoint: Checkpoint;
  settlements: Settlement[];
}

interface Surroundings {
  settle: Settle;
  dispatcher: Dispatcher;
  maxRecordBytes: ReadonlyMap<string, number>;
  onFinished: () => void;
  onError: (error: unknown) => void;
}

/** Everything done on one partition since it was taken up from a checkpoint. It is kept or abandoned whole. */
export class PartitionWork {
  readonly #ledger: Ledger<InputRecord>;
  readonly #abandoned = new AbortController();
  readonly #finished: Settlement[] = [];
  running = 0;
  waitingBytes = 0;
  finishedBytes = 0;

  constructor(
    checkpoint: Checkpoint,
    readonly surroundings: Surroundings,
  ) {
    this.#ledger = new Ledger(checkpoint);
    setMaxListeners(0, this.#abandoned.signal);
  }

  receive(records: InputRecord[], position: number): void {
    for (const record of this.#ledger.receive(records, position)) this.waitingBytes += memoryOf(record);
  }

  startNext(): boolean {
    const record = this.#ledger.start();
    if (!record) return false;
    this.waitingBytes -= memoryOf(record);
    this.running += 1;
    void this.#run(record);
    return true;
  }

  harvest(): Harvest {
    return { checkpoint: this.#ledger.checkpoint(), settlements: [...this.#finished] };
  }

  committed(harvest: Harvest): void {
    this.#release(this.#finished.splice(0, harvest.settlements.length));
  }

  abandon(): void {
    this.#abandoned.abort();
    this.#release(this.#finished.splice(0));
  }

  async #run(record: InputRecord): Promise<void> {
    const { settle, dispatcher, maxRecordBytes, onFinished, onError } = this.surroundings;
    const { signal } = this.#abandoned;
    const settlement = await settle(record, { signal, maxRecordBytes }).catch((error: unknown) => {
      if (!signal.aborted) onError(error);
    });
    this.running -= 1;
    const kept = settlement && !signal.aborted ? settlement : undefined;
    if (kept) {
      this.#ledger.finish(record.offset);
      this.#finished.push(kept);
      for (const output of kept.outputs) this.finishedBytes += memoryOf(output);
    }
    dispatcher.finished(kept?.costly ?? false);
    onFinished();
  }

  #release(settlements: Settlement[]): void {
    for (const { outputs } of settlements)
      for (const output of outputs) this.finishedBytes -= memoryOf(output);
    this.surroundings.dispatcher.released(settlements.filter(({ costly }) => costly).length);
  }
}

import { setMaxListeners } from 'node:events';
import { memoryOf, type InputRecord, type OutputRecord } from '../driver/records.js';
import type { Checkpoint } from './checkpoint.js';
import type { Dispatcher } from './dispatcher.js';
import { OffsetTracker } from './offset-tracker.js';

export interface HandledRecord {
  /** Each must fit its topic's `maxRecordBytes`. An empty list drops the record. */
  outputs: OutputRecord[];
  /** True if handling the record again would cost money. */
  costly: boolean;
}

/** Handles one record, retrying through outages. A rejection crashes the service unless `signal` aborted. */
export type RecordHandler = (
  record: InputRecord,
  context: { signal: AbortSignal; maxRecordBytes: ReadonlyMap<string, number> },
) => Promise<HandledRecord>;

/** A snapshot of the finished records, with the checkpoint that covers exactly those. */
export interface PendingCommit {
  checkpoint: Checkpoint;
  handled: HandledRecord[];
}

interface WorkOptions {
  handle: RecordHandler;
  dispatcher: Dispatcher;
  maxRecordBytes: ReadonlyMap<string, number>;
  onFinished: () => void;
  onError: (error: unknown) => void;
}

/** The work on one partition since it resumed from a checkpoint. It is kept or discarded as a whole. */
export class PartitionWork {
  readonly #offsets: OffsetTracker<InputRecord>;
  readonly #abandoned = new AbortController();
  readonly #finished: HandledRecord[] = [];
  running = 0;
  waitingBytes = 0;
  finishedBytes = 0;

  constructor(
    checkpoint: Checkpoint,
    readonly options: WorkOptions,
  ) {
    this.#offsets = new OffsetTracker(checkpoint);
    setMaxListeners(0, this.#abandoned.signal);
  }

  receive(records: InputRecord[], position: number): void {
    for (const record of this.#offsets.receive(records, position)) this.waitingBytes += memoryOf(record);
  }

  startNext(): boolean {
    const record = this.#offsets.start();
    if (!record) return false;
    this.waitingBytes -= memoryOf(record);
    this.running += 1;
    void this.#run(record);
    return true;
  }

  pendingCommit(): PendingCommit {
    return { checkpoint: this.#offsets.checkpoint(), handled: [...this.#finished] };
  }

  committed(pending: PendingCommit): void {
    this.#release(this.#finished.splice(0, pending.handled.length));
  }

  abandon(): void {
    this.#abandoned.abort();
    this.#release(this.#finished.splice(0));
  }

  async #run(record: InputRecord): Promise<void> {
    const { handle, dispatcher, maxRecordBytes, onFinished, onError } = this.options;
    const { signal } = this.#abandoned;
    const handled = await handle(record, { signal, maxRecordBytes }).catch((error: unknown) => {
      if (!signal.aborted) onError(error);
    });
    this.running -= 1;
    const kept = handled && !signal.aborted ? handled : undefined;
    if (kept) {
      this.#offsets.finish(record.offset);
      this.#finished.push(kept);
      for (const output of kept.outputs) this.finishedBytes += memoryOf(output);
    }
    dispatcher.finished(kept?.costly ?? false);
    onFinished();
  }

  #release(handled: HandledRecord[]): void {
    for (const { outputs } of handled) for (const output of outputs) this.finishedBytes -= memoryOf(output);
    this.options.dispatcher.released(handled.filter(({ costly }) => costly).length);
  }
}

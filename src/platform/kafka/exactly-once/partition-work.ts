import { setMaxListeners } from 'node:events';
import { memoryOf, type InputRecord, type OutputRecord } from '../driver/records.js';
import { resumeOffset, type Checkpoint } from './checkpoint.js';
import type { Dispatcher } from './dispatcher.js';
import { OffsetTracker } from './offset-tracker.js';

export interface HandledRecord {
  /** Each must fit its topic's `maxRecordBytes`. An empty list drops the record. */
  outputs: OutputRecord[];
  /** True if handling the record again would cost money. */
  costly: boolean;
  /** A stateful handler's state after this record. It is committed with the record's offset. */
  state?: string;
}

/** Handles one record, retrying through outages. A rejection crashes the service unless `signal` aborted. */
export type RecordHandler = (
  record: InputRecord,
  context: { signal: AbortSignal; maxRecordBytes: ReadonlyMap<string, number> },
) => Promise<HandledRecord>;

/** A handler for one partition that remembers earlier records. It needs a concurrency of 1, to get them in order. */
export interface StatefulHandler {
  handle: RecordHandler;
  /** Its memory is rebuilt from the records between this offset and the checkpoint. */
  replayFrom: number;
  replay(record: InputRecord): void;
}

/** `signal` aborts when the handler is discarded. */
export type OpenHandler = (partition: number, checkpoint: Checkpoint, signal: AbortSignal) => StatefulHandler;

/** A snapshot of the finished records, with the checkpoint that covers exactly those. */
export interface PendingCommit {
  checkpoint: Checkpoint;
  handled: HandledRecord[];
}

interface WorkOptions {
  partition: number;
  handle: RecordHandler | { open: OpenHandler };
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
  readonly #handler: StatefulHandler;
  /** The offsets that are still to be replayed. */
  readonly #replay: { from: number; until: number };
  #state: string | undefined;
  running = 0;
  waitingBytes = 0;
  finishedBytes = 0;

  constructor(
    checkpoint: Checkpoint,
    readonly options: WorkOptions,
  ) {
    this.#offsets = new OffsetTracker(checkpoint);
    setMaxListeners(0, this.#abandoned.signal);
    const { handle, partition } = options;
    const until = resumeOffset(checkpoint);
    this.#handler =
      'open' in handle
        ? handle.open(partition, checkpoint, this.#abandoned.signal)
        : { handle, replayFrom: until, replay: () => undefined };
    this.#replay = { from: Math.min(this.#handler.replayFrom, until), until };
    this.#state = checkpoint.state;
  }

  /** The first offset that it needs. */
  get readFrom(): number {
    return this.#replay.from;
  }

  receive(records: InputRecord[], position: number): void {
    for (const record of records)
      if (record.offset >= this.#replay.from && record.offset < this.#replay.until)
        this.#handler.replay(record);
    this.#replay.from = Math.max(this.#replay.from, position);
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
    return {
      checkpoint: { ...this.#offsets.checkpoint(), state: this.#state },
      handled: [...this.#finished],
    };
  }

  committed(pending: PendingCommit): void {
    this.#release(this.#finished.splice(0, pending.handled.length));
  }

  abandon(): void {
    this.#abandoned.abort();
    this.#release(this.#finished.splice(0));
  }

  async #run(record: InputRecord): Promise<void> {
    const { dispatcher, maxRecordBytes, onFinished, onError } = this.options;
    const { signal } = this.#abandoned;
    const handled = await this.#handler.handle(record, { signal, maxRecordBytes }).catch((error: unknown) => {
      if (!signal.aborted) onError(error);
    });
    this.running -= 1;
    const kept = handled && !signal.aborted ? handled : undefined;
    if (kept) {
      this.#offsets.finish(record.offset);
      this.#state = kept.state ?? this.#state;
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

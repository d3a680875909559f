// Holds the spans of one partition until their traces are whole.
//
// Time is that of the records, and never the wall clock, so reading the same records again closes the same traces.
// That is how open traces survive a crash. The committed state names the offsets to read again, and what closes
// meanwhile is not emitted.
import { headerText, type InputRecord } from '../../../platform/kafka/driver/records.js';

/** A root span ends last, but another service's span may be exported up to 5 seconds later. */
const AFTER_ROOT_MS = 6000;
const MAX_AGE_MS = 3_600_000;
/** A closed trace is remembered until it has been idle for this much longer, which outlasts an exporter's retries. */
const REMEMBERED_MS = 600_000;
const MAX_TRACE_BYTES = 32 * 1024 * 1024;
export const MAX_HELD_BYTES = 256 * 1024 * 1024;
/** What the objects around an id or a span take in memory. */
const OVERHEAD = { closed: 160, open: 450, span: 40 };

/** What all of a process's partitions hold together. Beyond `limit` bytes, the oldest traces are closed early. */
export interface Held {
  bytes: number;
  traces: number;
  limit: number;
}

/** A record's offset, and the time once it had been read. */
interface Place {
  offset: number;
  /** It leaves out most of a long silence, so that an outage does not make closed traces be forgotten. */
  time: number;
  /** The latest timestamp so far. */
  timestamp: number;
}

interface Trace {
  first: Place;
  last: Place;
  /** A replay from here meets every closed trace that could still get a late span after `first`. */
  replayFrom: Place;
  /** In Latin-1, which takes one byte for each byte, and keeps no fetched buffer alive. */
  spans: string[];
  bytes: number;
}

export interface Taken {
  /** The spans of each trace that has closed. */
  traces: Buffer[][];
  /** The record is a span of a trace that had closed before. */
  isLate: boolean;
}

export class OpenTraces {
  /** In the order in which they began. */
  readonly #open = new Map<string, Trace>();
  /** The same traces in the order of their last spans, and apart if their root has come. */
  readonly #waiting = [new Map<string, Trace>(), new Map<string, Trace>()] as const;
  /** The last span of each closed trace. */
  readonly #closed = new Map<string, Place>();
  /** The first record of each second, as far back as closed traces are remembered. */
  readonly #seconds: Place[];
  /** Every trace that began before `openFrom` had closed by the checkpoint. */
  readonly #replay: { openFrom: number; idleMs: number };
  #oldest: Trace | undefined;
  #now: Place;
  #bytes = 0;

  constructor(
    private readonly idleMs: number,
    private readonly held: Held,
    { next, state }: { next: number; state?: string },
  ) {
    const saved = state?.split('.').map((part) => parseInt(part, 36)) ?? [];
    const [offset = next, time = 0, timestamp = 0, openFrom = next, idleThen = idleMs] = saved;
    // The state lies beyond `next` if the broker's log has lost its end.
    this.#now = { offset: Math.min(offset, next), time, timestamp };
    this.#seconds = [this.#now];
    this.#replay = { openFrom: Math.min(openFrom, next), idleMs: idleThen };
  }

  /** The record to replay from. */
  get replayFrom(): Place {
    return this.#oldest?.replayFrom ?? this.#seconds[0] ?? this.#now;
  }

  get state(): string {
    const { offset, time, timestamp } = this.replayFrom;
    const openFrom = this.#oldest?.first.offset ?? this.#now.offset + 1;
    return [offset, time, timestamp, openFrom, this.idleMs].map((number) => number.toString(36)).join('.');
  }

  get now(): number {
    return this.#now.timestamp;
  }

  /** The timestamp of a record that would close the next trace. */
  get due(): number {
    const ends = this.#waiting.map(
      (traces, hasRoot) =>
        (traces.values().next().value?.last.time ?? Infinity) + waitOf(hasRoot, this.idleMs),
    );
    return Math.min(...ends) + 1000 - this.#now.time + this.#now.timestamp;
  }

  replay(record: InputRecord): void {
    this.#read(record, this.#replay.idleMs, this.#replay.openFrom);
  }

  /** A record without a key is no span, and only moves the time. */
  take(record: InputRecord): Taken {
    const taken = this.#read(record, this.idleMs, 0);
    if (this.held.bytes > this.held.limit) this.#makeRoom(taken.traces);
    return taken;
  }

  /** Gives back what it holds, which the partition's next owner reads again. */
  discard(): void {
    this.held.traces -= this.#open.size;
    this.#count(-this.#bytes);
  }

  #read(record: InputRecord, idleMs: number, openFrom: number): Taken {
    const traces: Buffer[][] = [];
    const before = this.#now.time;
    const timestamp = Math.max(this.#now.timestamp, record.timestamp);
    const time = before + Math.min(timestamp - this.#now.timestamp, idleMs + 1000);
    const now = (this.#now = { offset: record.offset, time, timestamp });
    const forgetBefore = now.time - idleMs - REMEMBERED_MS;
    // A Map is slow to give its first entry after many deletions, so that is asked only once a second.
    if (Math.floor(now.time / 1000) > Math.floor(before / 1000)) this.#closeDue(traces, idleMs, forgetBefore);
    const id = record.key?.toString('latin1');
    if (id === undefined || !record.value) return { traces, isLate: false };

    if (record.offset < openFrom || (this.#closed.get(id)?.time ?? -Infinity) >= forgetBefore) {
      this.#remember(id, now);
      return { traces, isLate: true };
    }
    let trace = this.#open.get(id);
    if (!trace) {
      trace = { first: now, last: now, replayFrom: this.#seconds[0] ?? now, spans: [], bytes: 0 };
      this.#open.set(id, trace);
      this.#oldest ??= trace;
      this.held.traces += 1;
    }
    const bytes = record.value.length + (trace.spans.length === 0 ? OVERHEAD.open : OVERHEAD.span);
    trace.spans.push(record.value.toString('latin1'));
    trace.last = now;
    trace.bytes += bytes;
    this.#count(bytes);
    const [withoutRoot, withRoot] = this.#waiting;
    withoutRoot.delete(id);
    (withRoot.delete(id) || headerText(record, 'root') !== undefined ? withRoot : withoutRoot).set(id, trace);
    if (trace.bytes > MAX_TRACE_BYTES) traces.push(this.#close(id, trace));
    return { traces, isLate: false };
  }

  #closeDue(traces: Buffer[][], idleMs: number, forgetBefore: number): void {
    const { time } = this.#now;
    const closeWhile = (all: Map<string, Trace>, isDue: (trace: Trace) => boolean): void => {
      for (const [id, trace] of all) {
        if (!isDue(trace)) break;
        traces.push(this.#close(id, trace));
      }
    };
    for (const [hasRoot, waiting] of this.#waiting.entries())
      closeWhile(waiting, ({ last }) => last.time + waitOf(hasRoot, idleMs) <= time);
    closeWhile(this.#open, ({ first }) => first.time + MAX_AGE_MS <= time);
    this.#oldest = this.#open.values().next().value;
    this.#forgetWhile((last) => last.time < forgetBefore);
    this.#seconds.push(this.#now);
    while ((this.#seconds[1]?.time ?? Infinity) < forgetBefore) this.#seconds.shift();
  }

  /**
   * A replay cannot repeat this, because it depends on the other partitions. It need not: the oldest traces close
   * first, so they all lie before the oldest open one, and so do the spans of those that are forgotten.
   */
  #makeRoom(traces: Buffer[][]): void {
    const target = this.#bytes - Math.max(this.held.bytes - this.held.limit, 0.05 * this.#bytes);
    for (const [id, trace] of this.#open) {
      if (this.#bytes <= target) break;
      traces.push(this.#close(id, trace));
    }
    this.#oldest = this.#open.values().next().value;
    const openFrom = this.#oldest?.first.offset ?? Infinity;
    this.#forgetWhile(
      (last) =>
        last.offset < openFrom &&
        this.#closed.size * OVERHEAD.closed > this.#bytes / 2 &&
        this.held.bytes > this.held.limit / 2,
    );
  }

  #close(id: string, trace: Trace): Buffer[] {
    for (const all of [this.#open, ...this.#waiting]) all.delete(id);
    this.held.traces -= 1;
    this.#count(-trace.bytes);
    this.#remember(id, trace.last);
    return trace.spans.splice(0).map((span) => Buffer.from(span, 'latin1'));
  }

  #remember(id: string, last: Place): void {
    if (!this.#closed.delete(id)) this.#count(OVERHEAD.closed);
    this.#closed.set(id, last);
  }

  #forgetWhile(mayForget: (last: Place) => boolean): void {
    for (const [id, last] of this.#closed) {
      if (!mayForget(last)) break;
      this.#closed.delete(id);
      this.#count(-OVERHEAD.closed);
    }
  }

  #count(bytes: number): void {
    this.#bytes += bytes;
    this.held.bytes += bytes;
  }
}

const waitOf = (hasRoot: number, idleMs: number): number =>
  hasRoot ? Math.min(AFTER_ROOT_MS, idleMs) : idleMs;

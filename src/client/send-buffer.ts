import { setTimeout as sleep } from 'node:timers/promises';
import { errorType, type KafkaConnection } from '../platform/kafka/driver/connection.js';
import { Publisher } from '../platform/kafka/driver/publisher.js';
import { memoryOf, sizeOf, type OutputRecord } from '../platform/kafka/driver/records.js';
import { finishesWithin } from '../platform/runtime/runtime.js';
import { Notifier } from '../platform/runtime/waiting.js';

const LINGER_MS = 10;
const BATCH_BYTES = 500_000;
const LONGEST_BACKOFF_MS = 5000;
const NEVER = new AbortController().signal;

export type DropReason = 'invalid' | 'buffer_full' | 'too_large' | 'closed';

interface Options {
  maxBytes: number;
  onDrop: (key: string, reason: DropReason, detail: string) => void;
  onError: (error: Error) => void;
}

/** Sends one topic's records in the background, and retries until Kafka takes them. No method throws. */
export class SendBuffer {
  readonly #publisher: Publisher;
  readonly #notifier = new Notifier();
  readonly #records: OutputRecord[] = [];
  #bytes = 0;
  #accepted = 0;
  #sending = false;
  #closed = false;
  sent = 0;

  constructor(
    connection: KafkaConnection,
    readonly topic: string,
    private readonly options: Options,
  ) {
    this.#publisher = new Publisher(connection);
  }

  get buffered(): number {
    return this.#records.length;
  }

  add(record: OutputRecord): void {
    const { maxBytes, onDrop } = this.options;
    if (this.#closed) return onDrop(String(record.key), 'closed', 'the producer is closed');
    if (this.#bytes + memoryOf(record) > maxBytes)
      return onDrop(String(record.key), 'buffer_full', `${this.buffered} events are waiting for Kafka`);
    this.#records.push(record);
    this.#bytes += memoryOf(record);
    this.#accepted += 1;
    if (!this.#sending) void this.#sendAll();
  }

  async flush(timeoutMs = 5000): Promise<boolean> {
    const accepted = this.#accepted;
    const flushed = (): boolean => this.#accepted - this.buffered >= accepted;
    await this.#notifier.waitUntil(flushed, NEVER, timeoutMs);
    return flushed();
  }

  async close(timeoutMs?: number): Promise<void> {
    this.#closed = true;
    await this.flush(timeoutMs);
    for (const { key } of this.#take(Infinity))
      this.options.onDrop(String(key), 'closed', 'Kafka had not acknowledged it when the producer closed');
    await finishesWithin(1000, this.#publisher.close());
  }

  #take(count: number): OutputRecord[] {
    const taken = this.#records.splice(0, count);
    for (const record of taken) this.#bytes -= memoryOf(record);
    this.#notifier.notifyAll();
    return taken;
  }

  async #sendAll(): Promise<void> {
    const { topic, options } = this;
    this.#sending = true;
    await sleep(LINGER_MS);
    for (let failures = 0, maxBatchBytes = BATCH_BYTES; this.buffered > 0;) {
      let size = 0;
      const overflow = this.#records.findIndex((record) => (size += sizeOf(record)) > maxBatchBytes);
      const batch = this.#records.slice(0, overflow < 0 ? undefined : Math.max(1, overflow));
      try {
        await this.#publisher.send(topic, batch, Infinity);
        this.sent += this.#take(batch.length).length;
        failures = 0;
      } catch (error) {
        if (errorType(error) !== 'MESSAGE_TOO_LARGE') {
          options.onError(error as Error);
          // This wait does not keep the application alive.
          await sleep(Math.min(LONGEST_BACKOFF_MS, 100 * 2 ** failures++), undefined, { ref: false });
        } else if (batch.length > 1) maxBatchBytes /= 2;
        else
          for (const { key } of this.#take(1))
            options.onDrop(String(key), 'too_large', `${topic} does not take a record of this size`);
      }
    }
    this.#sending = false;
    // A send that was under way during `close` may have connected again.
    if (this.#closed) await this.#publisher.close();
  }
}

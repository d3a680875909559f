import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { InteractionEvent } from '../contract/interaction.js';
import { normalise } from '../ingest/normalise.js';
import { errorType } from '../kafka/driver/connection.js';
import { Publisher } from '../kafka/driver/publisher.js';
import { memoryOf, sizeOf, type OutputRecord } from '../kafka/driver/records.js';
import { messageOf } from '../runtime/errors.js';
import { Notifier } from '../runtime/notifier.js';
import { finishesWithin } from '../runtime/runtime.js';
import { topicName } from '../topology.js';
import { connectionOf, namingOf, notify, type KafkaOptions } from './options.js';

const LINGER_MS = 10;
const BATCH_BYTES = 500_000;
const LONGEST_BACKOFF_MS = 5000;
const NEVER = new AbortController().signal;

export interface Drop {
  event_id: string;
  reason: 'invalid' | 'buffer_full' | 'too_large' | 'closed';
  detail: string;
}

export interface ProducerOptions extends KafkaOptions {
  /** New events are dropped while the buffer is this full. Default: 32 MiB. */
  maxBufferBytes?: number;
  onDrop?: (drop: Drop) => void;
}

export interface Producer {
  /** Returns the event's id at once. It never throws and never waits, even with Kafka down. */
  reflectOn: (interaction: InteractionEvent) => string;
  reflectOnAll: (interactions: Iterable<InteractionEvent>) => string[];
  /** Resolves to true once all earlier events have left the buffer, or false after `timeoutMs` (5,000). */
  flush: (timeoutMs?: number) => Promise<boolean>;
  /** Flushes, drops what is left, and lets the process exit. */
  close: (timeoutMs?: number) => Promise<void>;
  stats: () => { sent: number; buffered: number; dropped: number };
}

/** Throws if the options are invalid. The producer's own methods never throw. */
export function createProducer(options: ProducerOptions = {}): Producer {
  const { maxBufferBytes = 32 * 1024 * 1024 } = options;
  const publisher = new Publisher(connectionOf(options));
  const topic = topicName(namingOf(options), 'interactions');
  const notifier = new Notifier();
  const buffer: OutputRecord[] = [];
  const state = { bytes: 0, accepted: 0, sent: 0, dropped: 0, sending: false, closed: false };

  function drop(event_id: string, reason: Drop['reason'], detail: string): void {
    state.dropped += 1;
    notify(options.onDrop, { event_id, reason, detail });
  }

  function take(count: number): OutputRecord[] {
    const taken = buffer.splice(0, count);
    for (const record of taken) state.bytes -= memoryOf(record);
    notifier.notifyAll();
    return taken;
  }

  function reflectOn(given: InteractionEvent): string {
    let id: string = randomUUID();
    try {
      const json = JSON.stringify(given, (_, value: unknown) =>
        typeof value === 'bigint' ? String(value) : value,
      ) as string | undefined;
      const event = normalise(JSON.parse(json ?? 'null'), { place: id, time: Date.now(), defaultUserId: '' });
      if (event.kind !== 'interaction') {
        id = typeof given.event_id === 'string' ? given.event_id : id;
        drop(id, event.kind, event.detail);
        return id;
      }
      const { occurred_at, occurred_at_defaulted, user_id, ...rest } = event.interaction;
      id = rest.event_id;
      for (const { detail } of event.leftOut) notify(options.onError, new Error(`Event ${id}: ${detail}`));
      // Send a defaulted time as the record's timestamp only, so a duplicate sent another day counts once.
      const value = { ...rest, user_id, occurred_at: occurred_at_defaulted ? undefined : occurred_at };
      const record = {
        topic,
        key: Buffer.from(id),
        value: Buffer.from(JSON.stringify(value)),
        headers: [],
        timestamp: Date.now(),
      };
      if (state.closed) drop(id, 'closed', 'the producer is closed');
      else if (state.bytes + memoryOf(record) > maxBufferBytes)
        drop(id, 'buffer_full', `${buffer.length} events are waiting for Kafka`);
      else enqueue(record);
    } catch (error) {
      drop(id, 'invalid', messageOf(error));
    }
    return id;
  }

  function enqueue(record: OutputRecord): void {
    buffer.push(record);
    state.bytes += memoryOf(record);
    state.accepted += 1;
    if (!state.sending) void sendAll();
  }

  async function sendAll(): Promise<void> {
    state.sending = true;
    await sleep(LINGER_MS);
    for (let failures = 0, maxBatchBytes = BATCH_BYTES; buffer.length > 0;) {
      let size = 0;
      const overflow = buffer.findIndex((record) => (size += sizeOf(record)) > maxBatchBytes);
      const batch = buffer.slice(0, overflow < 0 ? undefined : Math.max(1, overflow));
      try {
        await publisher.send(topic, batch, Infinity);
        state.sent += take(batch.length).length;
        failures = 0;
      } catch (error) {
        if (errorType(error) !== 'MESSAGE_TOO_LARGE') {
          notify(options.onError, error as Error);
          // This wait does not keep the application alive.
          await sleep(Math.min(LONGEST_BACKOFF_MS, 100 * 2 ** failures++), undefined, { ref: false });
        } else if (batch.length > 1) maxBatchBytes /= 2;
        else
          for (const { key } of take(1))
            drop(String(key), 'too_large', `${topic} does not take a record of this size`);
      }
    }
    state.sending = false;
    // A send that was under way during `close` may have connected again.
    if (state.closed) await publisher.close();
  }

  async function flush(timeoutMs = 5000): Promise<boolean> {
    const { accepted } = state;
    const flushed = (): boolean => state.accepted - buffer.length >= accepted;
    await notifier.waitUntil(flushed, NEVER, timeoutMs);
    return flushed();
  }

  return {
    reflectOn,
    reflectOnAll(interactions) {
      const ids: string[] = [];
      try {
        for (const interaction of interactions) ids.push(reflectOn(interaction));
      } catch (error) {
        drop('', 'invalid', messageOf(error));
      }
      return ids;
    },
    flush,
    async close(timeoutMs) {
      state.closed = true;
      await flush(timeoutMs);
      for (const { key } of take(Infinity))
        drop(String(key), 'closed', 'Kafka had not acknowledged it when the producer closed');
      await finishesWithin(1000, publisher.close());
    },
    stats: () => ({ sent: state.sent, buffered: buffer.length, dropped: state.dropped }),
  };
}

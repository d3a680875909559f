import { randomUUID } from 'node:crypto';
import type { FeedbackEvent } from '../contract/feedback.js';
import type { InteractionEvent } from '../contract/interaction.js';
import { feedbackRecord, readFeedback } from '../pipeline/ingest/feedback.js';
import { normalise, onTheWire } from '../pipeline/ingest/normalise.js';
import { messageOf } from '../platform/runtime/errors.js';
import { topicName, type Topic } from '../topology.js';
import { connectionOf, namingOf, notify, type KafkaOptions } from './options.js';
import { SendBuffer, type DropReason } from './send-buffer.js';

export interface Drop {
  event_id: string;
  reason: DropReason;
  detail: string;
}

export interface ProducerOptions extends KafkaOptions {
  /** New events are dropped while the buffer is this full. Feedback has a second buffer of this size. Default: 32 MiB. */
  maxBufferBytes?: number;
  onDrop?: (drop: Drop) => void;
}

export interface Producer {
  /** Returns the event's id at once. It never throws and never waits, even with Kafka down. */
  reflectOn: (interaction: InteractionEvent) => string;
  reflectOnAll: (interactions: Iterable<InteractionEvent>) => string[];
  /** Sends a user's thumb, or other feedback. Like `reflectOn`, it never throws and never waits. */
  feedback: (feedback: FeedbackEvent) => void;
  /** Resolves to true once all earlier events have left the buffer, or false after `timeoutMs` (5,000). */
  flush: (timeoutMs?: number) => Promise<boolean>;
  /** Flushes, drops what is left, and lets the process exit. */
  close: (timeoutMs?: number) => Promise<void>;
  stats: () => { sent: number; buffered: number; dropped: number };
}

/** Throws if the options are invalid. The producer's own methods never throw. */
export function createProducer(options: ProducerOptions = {}): Producer {
  const { maxBufferBytes: maxBytes = 32 * 1024 * 1024 } = options;
  const connection = connectionOf(options);
  let dropped = 0;

  function drop(event_id: string, reason: DropReason, detail: string): void {
    dropped += 1;
    notify(options.onDrop, { event_id, reason, detail });
  }

  // Each topic has its own buffer, so that a missing feedback topic cannot hold interactions back.
  const bufferFor = (topic: Topic): SendBuffer =>
    new SendBuffer(connection, topicName(namingOf(options), topic), {
      maxBytes,
      onDrop: drop,
      onError: (error) => notify(options.onError, error),
    });
  const [interactions, feedback] = [bufferFor('interactions'), bufferFor('feedback')];

  function reflectOn(given: InteractionEvent): string {
    let id: string = randomUUID();
    try {
      const event = normalise(asJson(given), { place: id, time: Date.now(), defaultUserId: '' });
      if (event.kind !== 'interaction') {
        id = typeof given.event_id === 'string' ? given.event_id : id;
        drop(id, event.kind, event.detail);
        return id;
      }
      id = event.interaction.event_id;
      for (const { detail } of event.leftOut) notify(options.onError, new Error(`Event ${id}: ${detail}`));
      interactions.add({
        topic: interactions.topic,
        key: Buffer.from(id),
        value: onTheWire(event.interaction, event.interaction.user_id),
        headers: [],
        timestamp: Date.now(),
      });
    } catch (error) {
      drop(id, 'invalid', messageOf(error));
    }
    return id;
  }

  return {
    reflectOn,
    reflectOnAll(all) {
      const ids: string[] = [];
      try {
        for (const interaction of all) ids.push(reflectOn(interaction));
      } catch (error) {
        drop('', 'invalid', messageOf(error));
      }
      return ids;
    },
    feedback(given) {
      try {
        const read = readFeedback(asJson(given), { time: Date.now() });
        if (read.kind === 'feedback') feedback.add(feedbackRecord(feedback.topic, read.feedback));
        else drop(given.event_id ?? '', 'invalid', read.detail);
      } catch (error) {
        drop('', 'invalid', messageOf(error));
      }
    },
    flush: async (timeoutMs) =>
      (await Promise.all([interactions.flush(timeoutMs), feedback.flush(timeoutMs)])).every(Boolean),
    async close(timeoutMs) {
      await Promise.all([interactions.close(timeoutMs), feedback.close(timeoutMs)]);
    },
    stats: () => ({
      sent: interactions.sent + feedback.sent,
      buffered: interactions.buffered + feedback.buffered,
      dropped,
    }),
  };
}

/** The value as it would be after a trip through JSON. A date becomes text, and so does a bigint. */
function asJson(given: unknown): unknown {
  const json = JSON.stringify(given, (_, value: unknown) =>
    typeof value === 'bigint' ? String(value) : value,
  ) as string | undefined;
  return JSON.parse(json ?? 'null');
}

import { normalise, type Reading } from '../events/normalise.js';
import { NO_TEXT, type Result } from '../events/result.js';
import { deadLetter, isClipped, originOf, type Complaint } from '../kafka/dead-letter.js';
import type { Settle, Settlement } from '../kafka/partition-work.js';
import { sizeOf, textHeaders, type InputRecord, type OutputRecord } from '../kafka/records.js';
import { RecentEvents } from '../reflection/recent-events.js';
import { identityOf, reflect, type ReflectionPolicy } from '../reflection/reflect.js';
import type { Topics } from '../settings/names.js';
import type { Encode, Wire } from '../client/wire.js';

const TRACE_HEADER =
  /^(traceparent|tracestate|baggage|b3|x-b3-.*|uber-trace-id|x-datadog-.*|x-amzn-trace-id|sentry-trace)$/i;

const KINDS = {
  reflection_completed: 'completed',
  reflection_failed: 'failed',
  reflection_skipped: 'skipped',
} as const;

export interface Outcome {
  kind: (typeof KINDS)[Result['type']] | 'dead_letter' | 'copy';
  reason?: string | null;
  result?: Result;
}

export interface Settler {
  onSettled: (outcome: Outcome) => void;
  policy: ReflectionPolicy;
  wire: Wire;
  encode: Encode;
  topics: Topics;
  reading: Reading;
}

/** One record's way: decode, normalise, drop a copy, reflect, encode. It ends as a result, a dead letter or both. */
export function settleInteractions({ policy, wire, encode, topics, reading, onSettled }: Settler): Settle {
  const recent = new RecentEvents();

  async function resultRecord(record: InputRecord, result: Result): Promise<OutputRecord> {
    const headers = [
      ...textHeaders({ type: result.type }),
      ...record.headers.filter(([name]) => TRACE_HEADER.test(name)),
    ];
    return { topic: topics.reflections, key: record.key, value: await encode(result), headers };
  }

  return async (record, { signal, maxRecordBytes }) => {
    const letter = (complaint: Complaint): OutputRecord =>
      deadLetter(record, complaint, topics.deadLetters, maxRecordBytes.get(topics.deadLetters) ?? 0);
    const refuse = (reason: string, detail: string, costly = false): Settlement => {
      onSettled({ kind: 'dead_letter', reason });
      return { outputs: [letter({ reason, detail })], costly };
    };

    if (isClipped(record))
      return refuse('too_large', 'only a clipped copy is here; the whole record is at its origin');
    const decoded = await wire.decode(record.value, signal);
    if (decoded.kind === 'unreadable')
      return refuse(decoded.tooLarge ? 'too_large' : 'undecodable', decoded.detail);
    const { topic, partition, offset, timestamp } = originOf(record);
    const place = `${topic}/${partition}/${offset}/${timestamp}`;
    const event = normalise(decoded.value, { ...reading, place, time: timestamp });
    if (event.kind !== 'interaction') return refuse(event.kind, event.detail);

    const { interaction } = event;
    const identity = identityOf(interaction, policy);
    if (recent.isCopy(identity, record)) {
      onSettled({ kind: 'copy' });
      return { outputs: [], costly: false };
    }

    const result = await reflect(interaction, policy, signal);
    const costly = policy.judge.remote && result.type !== 'reflection_skipped';
    const limit = maxRecordBytes.get(topics.reflections) ?? 0;
    let output = await resultRecord(record, result);
    if (sizeOf(output) > limit)
      output = await resultRecord(record, { ...result, ...NO_TEXT, truncated: true });
    if (sizeOf(output) > limit) {
      recent.forget(identity);
      const detail = `even without text its result takes ${sizeOf(output)} bytes, and ${topics.reflections} allows ${limit}`;
      return refuse('too_large', detail, costly);
    }

    onSettled({ kind: KINDS[result.type], reason: result.reason, result });
    if (result.type !== 'reflection_failed') return { outputs: [output], costly };
    recent.forget(identity);
    return {
      outputs: [output, letter({ reason: result.reason ?? '', detail: result.detail ?? '' })],
      costly,
    };
  };
}

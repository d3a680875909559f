import { normalise } from '../events/normalise.js';
import { NO_TEXT, type Result } from '../events/result.js';
import { deadLetter, originOf, type Complaint } from '../kafka/dead-letter.js';
import type { Settle } from '../kafka/partition-work.js';
import { sizeOf, textHeaders, type InputRecord, type OutputRecord } from '../kafka/records.js';
import { RecentEvents } from '../reflection/recent-events.js';
import { reflect, skipReason, type ReflectionPolicy } from '../reflection/reflect.js';
import type { Topics } from '../settings/names.js';
import type { Encode, Wire } from './wire.js';

const TRACE_HEADER =
  /^(traceparent|tracestate|baggage|b3|x-b3-.*|uber-trace-id|x-datadog-.*|x-amzn-trace-id|sentry-trace)$/i;

export interface Settler {
  policy: ReflectionPolicy;
  wire: Wire;
  encode: Encode;
  topics: Topics;
  defaultUserId: string;
}

/** One record's way: decode, normalise, drop a copy, reflect, encode. It ends as a result, a dead letter or both. */
export function settleInteractions({ policy, wire, encode, topics, defaultUserId }: Settler): Settle {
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

    const decoded = await wire.decode(record.value, signal);
    if (decoded.kind === 'unreadable') {
      return { outputs: [letter({ reason: 'undecodable', detail: decoded.detail })], costly: false };
    }
    const { topic, partition, offset, timestamp } = originOf(record);
    const place = `${topic}/${partition}/${offset}/${timestamp}`;
    const event = normalise(decoded.value, { place, time: timestamp, defaultUserId });
    if (event.kind === 'invalid')
      return { outputs: [letter({ reason: 'invalid', detail: event.detail })], costly: false };

    const { interaction } = event;
    const skipped = skipReason(interaction);
    // A copy that asks to be judged is no copy of one that was skipped.
    const identity = JSON.stringify([interaction.app, interaction.event_id, skipped]);
    if (recent.isCopy(identity, record)) return { outputs: [], costly: false };

    const result = await reflect(interaction, policy, signal);
    const costly = policy.judge.remote && !skipped;
    const limit = maxRecordBytes.get(topics.reflections) ?? 0;
    let output = await resultRecord(record, result);
    if (sizeOf(output) > limit)
      output = await resultRecord(record, { ...result, ...NO_TEXT, truncated: true });

    if (sizeOf(output) > limit) {
      recent.forget(identity);
      const detail = `even without text its result takes ${sizeOf(output)} bytes, and ${topics.reflections} allows ${limit}`;
      return { outputs: [letter({ reason: 'too_large', detail })], costly };
    }
    if (result.type !== 'reflection_failed') return { outputs: [output], costly };
    recent.forget(identity);
    return {
      outputs: [output, letter({ reason: result.reason ?? '', detail: result.detail ?? '' })],
      costly,
    };
  };
}

import type { Interaction } from '../../contract/interaction.js';
import { NO_TEXT, type Result } from '../../contract/result.js';
import {
  headerText,
  sizeOf,
  textHeaders,
  type InputRecord,
  type OutputRecord,
} from '../../platform/kafka/driver/records.js';
import {
  deadLetter,
  isClipped,
  originOf,
  type DeadLetterCause,
} from '../../platform/kafka/exactly-once/dead-letter.js';
import type { HandledRecord, RecordHandler } from '../../platform/kafka/exactly-once/partition-work.js';
import type { TopicNames } from '../../topology.js';
import type { LeftOut } from '../ingest/dimensions.js';
import { normalise, type InputOptions, type Normalised } from '../ingest/normalise.js';
import type { Encode, Serializer } from '../serializer.js';
import type { ForgottenUsers } from './forgotten-users.js';
import type { ReflectionPolicy } from './reflect.js';
import { Reflector } from './reflector.js';

const TRACE_HEADER =
  /^(traceparent|tracestate|baggage|b3|x-b3-.*|uber-trace-id|x-datadog-.*|x-amzn-trace-id|sentry-trace)$/i;

const KINDS = {
  reflection_completed: 'completed',
  reflection_failed: 'failed',
  reflection_skipped: 'skipped',
} as const;

export interface Outcome {
  kind: (typeof KINDS)[Result['type']] | 'dead_letter' | 'copy' | 'forgotten';
  reason?: string | null;
  result?: Result;
}

export interface HandlerOptions {
  onHandled: (outcome: Outcome) => void;
  onLeftOut?: (leftOut: LeftOut) => void;
  /** If set, every other record is passed over. It gets no result and no dead letter. */
  only?: (interaction: Interaction) => boolean;
  forgotten: ForgottenUsers;
  policy: ReflectionPolicy;
  serializer: Serializer;
  encode: Encode;
  topics: TopicNames;
  inputOptions: InputOptions;
}

/**
 * Decodes, normalises, deduplicates and judges a record. It produces a result, a dead letter or both, or
 * nothing for a duplicate or an event of a forgotten user.
 */
export function interactionHandler({
  policy,
  serializer,
  encode,
  topics,
  inputOptions,
  onHandled,
  onLeftOut,
  only,
  forgotten,
}: HandlerOptions): RecordHandler {
  const reflector = new Reflector(policy);

  async function resultRecord(record: InputRecord, result: Result): Promise<OutputRecord> {
    const headers = [
      ...textHeaders({ type: result.type }),
      ...record.headers.filter(([name]) => TRACE_HEADER.test(name)),
    ];
    return { topic: topics.reflections, key: record.key, value: await encode(result), headers };
  }

  return async (record, { signal, maxRecordBytes }) => {
    const toDeadLetter = (cause: DeadLetterCause): OutputRecord =>
      deadLetter(record, cause, topics.deadLetters, maxRecordBytes.get(topics.deadLetters) ?? 0);
    const rejectRecord = (reason: string, detail: string, costly = false): HandledRecord => {
      onHandled({ kind: 'dead_letter', reason });
      return { outputs: [toDeadLetter({ reason, detail })], costly };
    };

    const drop = (kind: 'copy' | 'forgotten'): HandledRecord => {
      onHandled({ kind });
      return { outputs: [], costly: false };
    };

    if (isClipped(record)) {
      // The dead letter of an unreadable batch has no value, and only its detail says which offsets it stands for.
      const detail = record.value ? undefined : headerText(record, 'detail');
      return rejectRecord(
        'too_large',
        detail ?? 'this is a clipped copy; the whole record is in its original topic',
      );
    }
    const event = await readInteraction(record, { serializer, inputOptions }, signal);
    if (only && (event.kind !== 'interaction' || !only(event.interaction)))
      return { outputs: [], costly: false };
    if (event.kind !== 'interaction' && event.userId !== undefined && forgotten.has(event.userId))
      return drop('forgotten');
    // A redrive cannot mend feedback, so its dead letter keeps the cause.
    if (originOf(record).topic === topics.feedback)
      return rejectRecord(headerText(record, 'reason') ?? '', headerText(record, 'detail') ?? '');
    if (event.kind !== 'interaction') return rejectRecord(event.kind, event.detail);

    const { interaction } = event;
    const result = await forgotten.unlessForgotten(interaction.user_id, signal, (wanted) => {
      for (const leftOut of event.leftOut) onLeftOut?.(leftOut);
      return reflector.reflect(interaction, record, wanted);
    });
    if (result === 'forgotten') {
      await forgotten.eraseEvent(interaction, signal);
      return drop('forgotten');
    }
    if (!result) return drop('copy');

    const costly = policy.judge.remote && result.type !== 'reflection_skipped';
    const limit = maxRecordBytes.get(topics.reflections) ?? 0;
    let output = await resultRecord(record, result);
    if (sizeOf(output) > limit)
      output = await resultRecord(record, { ...result, ...NO_TEXT, truncated: true });
    if (sizeOf(output) > limit)
      output = await resultRecord(record, { ...result, ...NO_TEXT, tags: {}, truncated: true });
    if (sizeOf(output) > limit) {
      reflector.allowRetry(interaction);
      const detail = `even without text its result takes ${sizeOf(output)} bytes, and ${topics.reflections} allows ${limit}`;
      return rejectRecord('too_large', detail, costly);
    }

    onHandled({ kind: KINDS[result.type], reason: result.reason, result });
    if (result.type !== 'reflection_failed') return { outputs: [output], costly };
    return {
      outputs: [output, toDeadLetter({ reason: result.reason ?? '', detail: result.detail ?? '' })],
      costly,
    };
  };
}

export async function readInteraction(
  record: InputRecord,
  { serializer, inputOptions }: Pick<HandlerOptions, 'serializer' | 'inputOptions'>,
  signal: AbortSignal,
): Promise<Normalised | { kind: 'undecodable'; detail: string; userId?: undefined }> {
  const decoded = await serializer.decode(record.value, signal);
  if (decoded.kind === 'unreadable')
    return { kind: decoded.tooLarge ? 'too_large' : 'undecodable', detail: decoded.detail };
  const { topic, partition, offset, timestamp } = originOf(record);
  const place = `${topic}/${partition}/${offset}/${timestamp}`;
  const event = normalise(decoded.value, { ...inputOptions, place, time: timestamp });
  if (event.kind === 'interaction') event.interaction.sequence ??= offset;
  return event;
}

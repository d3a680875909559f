import { isJsonObject, type JsonObject } from '../../contract/json.js';
import { InvalidEvent } from '../../contract/limits.js';
import { isOwnTraffic } from './own-traffic.js';
import { attributesOf, readSpan, type SpanReading } from './span.js';

const CHAT_OPERATIONS = ['chat', 'text_completion', 'generate_content'];

export type SkipReason = 'not_a_model_call' | 'no_conversation' | 'tool_call' | 'own_traffic' | 'superseded';

export interface Split {
  events: JsonObject[];
  skipped: SkipReason[];
}

/**
 * Extracts the replies to users from an OTLP JSON batch, or returns undefined if it is not such a batch. Only
 * model-call spans count: agent and chain spans repeat the last call, and may arrive in another batch.
 */
export function splitOtlp(batch: unknown): Split | undefined {
  if (!isJsonObject(batch) || !Array.isArray(batch.resourceSpans)) return undefined;
  const skipped: SkipReason[] = [];
  const traces = new Map<unknown, SpanReading[]>();
  for (const { resource, scopeSpans } of objectsIn(batch.resourceSpans)) {
    for (const span of objectsIn(scopeSpans).flatMap((scope) => objectsIn(scope.spans))) {
      const reply = replyIn(span, resource);
      if (typeof reply === 'string') skipped.push(reply);
      else if (!traces.get(reply.traceId || reply)?.push(reply)) traces.set(reply.traceId || reply, [reply]);
    }
  }

  const events = [...traces.values()].flatMap((replies) => {
    // Several calls in a trace may answer the same turn (a draft, a retry). The user saw only the last one.
    const turnOf = ({ fields }: SpanReading): string =>
      `${fields.history.filter(({ role }) => role === 'user').length} ${fields.input_text}`;
    const inOrder = replies.toSorted((a, b) => Number(a.fields.occurred_at) - Number(b.fields.occurred_at));
    const last = new Map(inOrder.map((reply) => [turnOf(reply), reply.fields]));
    for (let dropped = replies.length - last.size; dropped > 0; dropped--) skipped.push('superseded');
    return [...last.values()];
  });
  return { events, skipped };
}

function replyIn(span: JsonObject, resource: unknown): SpanReading | SkipReason {
  const attributes = attributesOf(span);
  const kind = attributes.get('openinference.span.kind');
  const operation =
    attributes.get('gen_ai.operation.name') ?? (attributes.has('gen_ai.output.messages') && 'chat');
  if (kind === undefined ? !CHAT_OPERATIONS.includes(operation as string) : kind !== 'LLM')
    return 'not_a_model_call';
  try {
    const reading = readSpan(span, resource);
    return reading.callsTool
      ? 'tool_call'
      : isOwnTraffic(reading.fields.input_text, reading.fields.history)
        ? 'own_traffic'
        : reading;
  } catch (error) {
    if (error instanceof InvalidEvent) return 'no_conversation';
    throw error;
  }
}

function objectsIn(list: unknown): JsonObject[] {
  return Array.isArray(list) ? list.filter(isJsonObject) : [];
}

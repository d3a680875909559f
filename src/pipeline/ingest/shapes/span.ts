import { InvalidEvent, isJsonObject, type JsonObject } from '../../../contract/json.js';
import { refuseIfCutOff } from '../apis/api.js';
import type { Reading } from '../messages/read.js';
import { attributesOf, firstOf, type Attributes } from '../spans/attributes.js';
import type { Convention } from '../spans/convention.js';
import { dimensionsOfSpan, lessonsOfSpan } from '../spans/dimensions.js';
import { genAiEvents } from '../spans/gen-ai-events.js';
import { genAi } from '../spans/gen-ai.js';
import { langfuse } from '../spans/langfuse.js';
import { openInference } from '../spans/openinference.js';
import { openLlmetry } from '../spans/openllmetry.js';
import type { Role, Step } from '../spans/trace.js';
import { vercel } from '../spans/vercel.js';
import { asText, member, objectsIn, parseIfJson, textIn } from '../values.js';
import { ifUnique, type Shape } from './shape.js';

/** Where a span follows several, the first decides what it did, and `genAi` is the first to be read for its text. */
const BY_ROLE: Convention[] = [openInference, vercel, genAi, openLlmetry, genAiEvents, langfuse];
const BY_TEXT: Convention[] = [genAi, openInference, vercel, openLlmetry, genAiEvents, langfuse];

/** An OpenTelemetry span, as OTLP JSON or as an SDK exports it. */
export const span: Shape & Required<Pick<Shape, 'stepOf'>> = {
  inFirstRelease: true,
  matches: (event) =>
    [...attributesOf(event).keys()].some((name) => /^(gen_ai|openinference|llm|ai)\./.test(name)) ||
    (('attributes' in event || 'context.span_id' in event) && idsOf(event).spanId !== ''),
  read,
  stepOf,
};

export function idsOf(event: JsonObject): { traceId: string; spanId: string; parentId: string } {
  const context = [event.context, event._spanContext].find(isJsonObject) ?? event;
  const parent = member(event, 'parentSpanId', 'parentId') ?? member(event.parentSpanContext, 'spanId');
  const [traceId = '', spanId = '', parentId = ''] = [
    member(context, 'traceId', 'context.trace_id'),
    member(context, 'spanId', 'context.span_id'),
    parent,
  ].map((id) => textIn(id).replace(/^0x/, ''));
  return { traceId, spanId, parentId };
}

function startOf(event: JsonObject): unknown {
  const start = member(event, 'startTimeUnixNano', 'start_time', 'startTime');
  // The JavaScript SDK keeps a time as seconds and nanoseconds.
  if (!Array.isArray(start)) return start;
  const [seconds = NaN, nanoseconds = NaN] = start.map((part) => Number(asText(part)));
  return seconds * 1000 + Math.floor(nanoseconds / 1e6);
}

function stopReasonOf(attributes: Attributes): unknown {
  const [output] = objectsIn(parseIfJson(attributes.get('gen_ai.output.messages')));
  const stated = firstOf(
    attributes,
    'llm.finish_reason',
    'gen_ai.response.finish_reasons',
    'gen_ai.completion.0.finish_reason',
    'ai.response.finishReason',
  );
  return [parseIfJson(stated)].flat()[0] ?? output?.finish_reason;
}

function roleOf(attributes: Attributes, event: JsonObject): Role {
  for (const convention of BY_ROLE) {
    const role = convention.roleOf(attributes, event);
    if (role) return role;
  }
  return firstOf(attributes, 'gen_ai.request.model', 'gen_ai.response.model', 'llm.model_name') === undefined
    ? 'other'
    : 'model';
}

function hasFailed({ status, status_code }: JsonObject): boolean {
  const code = member(status, 'code', 'statusCode') ?? status_code;
  return code === 2 || textIn(code).endsWith('ERROR');
}

function sharedIn(attributes: Attributes): Step['shared'] {
  const named = (kind: string): string[] => [
    `langfuse.${kind}.id`,
    `ai.telemetry.metadata.${kind}Id`,
    `ai.settings.context.${kind}Id`,
    `traceloop.association.properties.${kind}_id`,
  ];
  return {
    session_id: firstOf(attributes, 'gen_ai.conversation.id', 'session.id', ...named('session')),
    user_id: firstOf(attributes, 'user.id', 'enduser.id', ...named('user')),
    lessons: lessonsOfSpan(attributes),
  };
}

function read(event: JsonObject, reading: Reading): JsonObject {
  const attributes = attributesOf(event);
  const role = roleOf(attributes, event);
  if (role === 'tool' || role === 'retriever')
    throw new InvalidEvent(`this is the span of a ${role}, and not a model's reply`);
  if (hasFailed(event)) throw new InvalidEvent('status: the call failed, so there is no reply');
  let conversation;
  for (const convention of BY_TEXT)
    if (convention.inFirstRelease ?? !reading.literal)
      conversation ??= convention.conversationOf(attributes, event, reading);
  if (!conversation) throw new InvalidEvent('the span holds no messages: is content capture on?');
  refuseIfCutOff(conversation.output_text, stopReasonOf(attributes));

  const { traceId, spanId } = idsOf(event);
  const resource = attributesOf(event.resource);
  return {
    ...conversation,
    ...sharedIn(attributes),
    event_id: spanId
      ? [traceId, spanId].filter(Boolean).join('-')
      : ifUnique(attributes.get('gen_ai.response.id')),
    occurred_at: startOf(event),
    app: resource.get('service.name') ?? attributes.get('service.name'),
    model: firstOf(
      attributes,
      'gen_ai.response.model',
      'llm.model_name',
      'ai.response.model',
      'gen_ai.request.model',
      'ai.model.id',
      'langfuse.observation.model.name',
    ),
    documents: documentsOf(attributes),
    ...dimensionsOfSpan(attributes, resource),
  };
}

function documentsOf(attributes: Attributes): ReturnType<Step['documents']> | undefined {
  return BY_ROLE.map((convention) => convention.documentsOf?.(attributes)).find(Boolean);
}

function stepOf(event: JsonObject): Step {
  const attributes = attributesOf(event);
  const { traceId, spanId: id, parentId } = idsOf(event);
  const failed = hasFailed(event);
  const output = firstOf(
    attributes,
    ...[
      'output.value',
      'gen_ai.output.messages',
      'gen_ai.tool.call.result',
      'ai.response.text',
      'ai.response.object',
      'final_result',
    ],
    ...['ai.toolCall.result', 'traceloop.entity.output', 'langfuse.observation.output'],
  );
  return {
    role: roleOf(attributes, event),
    traceId,
    id,
    parentId,
    start: startOf(event),
    rank: /^[\da-f]{16}$/i.test(id)
      ? [startOf(event), member(event, 'endTimeUnixNano', 'endTime')].map(asText).join() + id.toLowerCase()
      : undefined,
    failed,
    output: output ?? (failed ? member(event.status, 'message', 'description') : undefined),
    shared: sharedIn(attributes),
    reranks: attributes.get('openinference.span.kind') === 'RERANKER',
    documents: () => documentsOf(attributes) ?? [],
    call: () => ({
      name: textIn(firstOf(attributes, 'tool.name', 'gen_ai.tool.name', 'ai.toolCall.name') ?? event.name),
      arguments: asText(
        firstOf(
          attributes,
          'input.value',
          'gen_ai.tool.call.arguments',
          'ai.toolCall.args',
          'traceloop.entity.input',
          'langfuse.observation.input',
        ) ?? '',
      ),
    }),
    read: () => read(event, { literal: false }),
  };
}

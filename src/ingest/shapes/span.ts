// Reads OpenTelemetry GenAI and OpenInference spans, either as OTLP JSON or as an SDK exports them.
import { isJsonObject, type JsonObject } from '../../contract/json.js';
import { InvalidEvent } from '../../contract/limits.js';
import { fieldsOfLoggedCall, ifUnique, joinReplies } from './logged-call.js';
import {
  conversationOf,
  parseIfJson,
  readMessages,
  systemTurn,
  type Conversation,
  type Message,
} from './messages.js';
import { dimensionsOfSpan } from './span-dimensions.js';

const HIDDEN = '__REDACTED__';

export type Attributes = ReadonlyMap<string, unknown>;

export function attributesOf(holder: unknown): Attributes {
  const attributes = isJsonObject(holder) ? parseIfJson(holder.attributes) : undefined;
  return new Map(
    Array.isArray(attributes)
      ? otlpEntries(attributes)
      : isJsonObject(attributes)
        ? flattened(attributes, '')
        : [],
  );
}

export function isSpan(value: JsonObject): boolean {
  return [...attributesOf(value).keys()].some((name) => /^(gen_ai\.|openinference\.|llm\.)/.test(name));
}

export interface SpanReading {
  fields: JsonObject & Conversation;
  callsTool: boolean;
  traceId: unknown;
}

export function readSpan(span: JsonObject, resource: unknown = span.resource): SpanReading {
  const attributes = attributesOf(span);
  const get = (...names: string[]): unknown =>
    names.map((name) => attributes.get(name)).find((value) => value != null);
  const { callsTool, ...conversation } = conversationIn(attributes);
  if ([conversation.input_text, conversation.output_text].includes(HIDDEN))
    throw new InvalidEvent(`the span's content is hidden (${HIDDEN})`);

  const context = isJsonObject(span.context) ? span.context : span;
  const [traceId, spanId] = [context.traceId ?? context.trace_id, context.spanId ?? context.span_id].map(
    (id) => (typeof id === 'string' ? id.replace(/^0x/, '') : ''),
  );
  const fields = {
    ...conversation,
    event_id: spanId ? [traceId, spanId].filter(Boolean).join('-') : ifUnique(get('gen_ai.response.id')),
    occurred_at: span.startTimeUnixNano ?? span.start_time_unix_nano ?? span.start_time ?? span.startTime,
    app: attributesOf(resource).get('service.name') ?? get('service.name'),
    model: get('gen_ai.response.model', 'llm.model_name', 'gen_ai.request.model'),
    session_id: get('gen_ai.conversation.id', 'session.id'),
    user_id: get('user.id', 'enduser.id'),
    ...dimensionsOfSpan(attributes, attributesOf(resource)),
  };
  return { fields, callsTool, traceId };
}

function conversationIn(attributes: Attributes): Conversation & { callsTool: boolean } {
  const otel = attributes.has('gen_ai.output.messages');
  const [asked, answered] = otel
    ? ['gen_ai.input.messages', 'gen_ai.output.messages']
    : ['llm.input_messages', 'llm.output_messages'];
  const messagesAt = (name: string): Message[] =>
    readMessages(otel ? (attributes.get(name) ?? []) : listAt(attributes, name).map(asChatMessage), name);
  const replies = messagesAt(answered);
  if (replies.length > 0) {
    if (replies.filter(({ role, callsTool }) => role === 'assistant' && !callsTool).length > 1) {
      throw new InvalidEvent(`${answered}: holds several replies, and only one can be judged`);
    }
    const reply = joinReplies(replies);
    const system = systemTurn(
      partsOrText(attributes.get('gen_ai.system_instructions')),
      'gen_ai.system_instructions',
    );
    return { ...conversationOf([...system, ...messagesAt(asked), reply], asked), callsTool: reply.callsTool };
  }

  const [input, output] = [attributes.get('input.value'), attributes.get('output.value')];
  if (typeof input !== 'string' || typeof output !== 'string')
    throw new InvalidEvent('the span holds no messages: is content capture on?');
  const request = parseIfJson(input);
  if (!isJsonObject(request) || !('messages' in request))
    return { input_text: input, output_text: output, history: [], callsTool: false };
  const { input_text, output_text, history } = fieldsOfLoggedCall({
    request,
    response: output,
  }) as JsonObject & Conversation;
  return { input_text, output_text, history, callsTool: output_text.includes('[tool call]') };
}

function partsOrText(value: unknown): unknown {
  const parts = parseIfJson(value);
  return Array.isArray(parts) ? parts : value;
}

/** Rebuilds a list that OpenInference has flattened into attributes such as `list.0.field`. */
function listAt(attributes: Attributes, name: string): Attributes[] {
  const whole = attributes.get(name);
  if (Array.isArray(whole))
    return whole.map((item) => new Map(isJsonObject(item) ? flattened(item, '') : []));
  const items = new Map<number, Map<string, unknown>>();
  for (const [key, value] of attributes) {
    const [, index, field] =
      (key.startsWith(`${name}.`) && /^(\d+)\.(.+)$/.exec(key.slice(name.length + 1))) || [];
    if (field)
      items.set(Number(index), (items.get(Number(index)) ?? new Map<string, unknown>()).set(field, value));
  }
  return [...items].sort(([a], [b]) => a - b).map(([, item]) => item);
}

function asChatMessage(message: Attributes): JsonObject {
  const parts = listAt(message, 'message.contents').map((part) => ({
    type: part.get('message_content.type'),
    text: part.get('message_content.text'),
  }));
  return {
    role: message.get('message.role'),
    content: message.get('message.content') ?? parts,
    tool_calls: listAt(message, 'message.tool_calls').map((call) => ({
      name: call.get('tool_call.function.name'),
      arguments: call.get('tool_call.function.arguments'),
    })),
  };
}

function flattened(object: JsonObject, prefix: string): [string, unknown][] {
  return Object.entries(object).flatMap(([key, value]): [string, unknown][] =>
    isJsonObject(value) ? flattened(value, `${prefix}${key}.`) : [[prefix + key, value]],
  );
}

function otlpEntries(list: unknown[]): [string, unknown][] {
  return list
    .filter(isJsonObject)
    .map(({ key, value }) => [typeof key === 'string' ? key : '', otlpValue(value)]);
}

function otlpValue(value: unknown): unknown {
  if (!isJsonObject(value)) return value;
  const valuesOf = (holder: JsonObject): unknown[] => (Array.isArray(holder.values) ? holder.values : []);
  if (isJsonObject(value.arrayValue)) return valuesOf(value.arrayValue).map(otlpValue);
  if (isJsonObject(value.kvlistValue)) return Object.fromEntries(otlpEntries(valuesOf(value.kvlistValue)));
  return Object.values(value)[0];
}

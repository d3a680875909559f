import { isDeepStrictEqual } from 'node:util';
import { canonicalField, valueAt, type FieldMap } from '../../contract/field-map.js';
import { isJsonObject, type JsonObject } from '../../contract/json.js';
import { InvalidEvent } from '../../contract/limits.js';
import { fieldsOfLoggedCall } from './logged-call.js';
import { conversationOf, parseIfJson, readMessages, systemTurn } from './messages.js';
import { dimensionsInMetadata } from './metadata.js';
import { isSpan, readSpan } from './span.js';

const ID_FIELDS = ['event_id', 'user_id', 'session_id', 'task_id', 'app', 'model'];
const BOOLEANS = new Map<unknown, boolean>([
  ...['true', 'yes', '1', 1].map((spelling) => [spelling, true] as const),
  ...['false', 'no', '0', 0].map((spelling) => [spelling, false] as const),
]);

/** Extracts interaction fields from an event of any supported shape. Throws InvalidEvent if it is ambiguous. */
export function fieldsOf(raw: unknown, fieldMap: FieldMap = {}): JsonObject {
  const event = Array.isArray(raw) && isJsonObject(raw[0]) && 'role' in raw[0] ? { messages: raw } : raw;
  if (!isJsonObject(event)) throw new InvalidEvent(`expected a JSON object, received ${kindOf(raw)}`);
  const stated = statedFields(event);
  for (const [field, path] of Object.entries(fieldMap)) {
    // The version and tags are read by dimensions.ts.
    if (!canonicalField(field)) continue;
    const value = valueAt(event, path);
    if (isGiven(field, value)) stated[field] = value;
    else if (field.endsWith('_text') && !(field in stated))
      throw new InvalidEvent(`${field}: nothing is at ${path}, where FIELD_MAP points`);
  }
  const { input_text, output_text } = stated;
  const hasShape = 'messages' in stated || 'request' in stated;
  // In a table that mixes shapes, a row with `messages` also has empty text columns. Ignore those.
  const blank = !input_text && !output_text;
  if (hasShape && (blank || input_text === null)) delete stated.input_text;
  if (hasShape && (blank || output_text === null)) delete stated.output_text;
  const texts = Number('input_text' in stated) + Number('output_text' in stated);
  if (texts >= (hasShape ? 2 : 1)) {
    if (stated.history !== undefined) stated.history = readMessages(stated.history, 'history');
    return coerceValues(stated);
  }
  const derived = Object.entries(derivedFields(event, stated)).filter(([field, value]) =>
    isGiven(field, value),
  );
  // In a span exported by an SDK, `context` holds the trace and span ids, not the interaction's context.
  if (isJsonObject(stated.context) && 'span_id' in stated.context) delete stated.context;
  return coerceValues({ ...Object.fromEntries(derived), ...stated });
}

function derivedFields(event: JsonObject, stated: JsonObject): JsonObject {
  const { messages, request, response, system } = stated;
  if (request !== undefined) return fieldsOfLoggedCall({ request, response });
  if (messages !== undefined) {
    const described = dimensionsInMetadata(event.metadata);
    if (typeof parseIfJson(response) === 'object') {
      const call = fieldsOfLoggedCall({ request: { messages, system }, response });
      return event.metadata == null ? call : { ...call, ...described };
    }
    const turns = [...systemTurn(system, 'system'), ...readMessages(messages, 'messages')];
    const content = response ?? (turns.at(-1)?.role === 'assistant' ? undefined : stated.output_text);
    const reply = content === undefined ? [] : readMessages([{ role: 'assistant', content }], 'response');
    return { ...conversationOf([...turns, ...reply], 'messages'), ...described };
  }
  if ('resourceSpans' in event)
    throw new InvalidEvent('an OTLP batch: name its topic in TOPIC_OTLP, and it is split into interactions');
  return isSpan(event) ? readSpan(event).fields : {};
}

function statedFields(event: JsonObject): JsonObject {
  const stated: JsonObject = {};
  for (const [name, value] of Object.entries(event)) {
    const field = canonicalField(name);
    if (!field || !isGiven(field, value)) continue;
    if (field in stated && !isDeepStrictEqual(stated[field], value))
      throw new InvalidEvent(`${field}: is given twice, with different values`);
    stated[field] = value;
  }
  return stated;
}

function isGiven(field: string, value: unknown): boolean {
  return field.endsWith('_text') ? value !== undefined : value != null && value !== '';
}

/** Coerces values whose meaning is unambiguous, such as a numeric id or "yes" for true. */
function coerceValues(fields: JsonObject): JsonObject {
  for (const field of ID_FIELDS) if (field in fields) fields[field] = coerceId(field, fields[field]);
  const { reflect } = fields;
  fields.reflect =
    BOOLEANS.get(typeof reflect === 'string' ? reflect.trim().toLowerCase() : reflect) ?? reflect;
  // Avro and CSV have no type for an arbitrary JSON object, so they carry the context as a JSON string.
  fields.context = parseIfJson(fields.context);
  return fields;
}

export function coerceId(field: string, value: unknown): unknown {
  if (Number.isSafeInteger(value)) return String(value);
  if (typeof value !== 'string') return value;
  if (/^\d[.,]\d+E\+\d+$/i.test(value))
    throw new InvalidEvent(`${field}: ${value} has lost digits, as a spreadsheet shows long numbers`);
  return value.toWellFormed();
}

export function kindOf(value: unknown): string {
  if (value === null) return 'null';
  return Array.isArray(value) ? 'array' : typeof value;
}

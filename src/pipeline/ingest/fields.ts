import { isDeepStrictEqual } from 'node:util';
import { InvalidEvent, isJsonObject, type JsonObject } from '../../contract/json.js';
import { canonicalField, valueAt, type FieldMap } from './field-map.js';
import { isMessage, isPlainMessage } from './messages/common-form.js';
import { readMessages, type Reading } from './messages/read.js';
import { toolCallsInHistory } from './messages/tool-calls.js';
import { bedrockLog } from './shapes/bedrock-log.js';
import { chatExport } from './shapes/chat-export.js';
import { chat } from './shapes/chat.js';
import { columns } from './shapes/columns.js';
import { langfuse } from './shapes/langfuse.js';
import { langSmith } from './shapes/langsmith.js';
import { liteLlm } from './shapes/litellm.js';
import { loggedCall } from './shapes/logged-call.js';
import type { Shape } from './shapes/shape.js';
import { shareGpt } from './shapes/sharegpt.js';
import { span } from './shapes/span.js';
import { respelled } from './time-column.js';
import { coerceId, kindOf, listNames, member, parseIfJson } from './values.js';

const ID_FIELDS = ['event_id', 'user_id', 'session_id', 'task_id', 'app', 'model'];
const BOOLEANS = new Map<unknown, boolean>([
  ...['true', 'yes', '1', 1].map((spelling) => [spelling, true] as const),
  ...['false', 'no', '0', 0].map((spelling) => [spelling, false] as const),
]);

/**
 * Extracts interaction fields from an event of any supported shape. Throws InvalidEvent if it is ambiguous. `own` is
 * the event without the fields that only have one of our names. `gained` is what a step takes from its trace.
 * `isPlain` tells whether every reading gives the same fields. Only an event without an id needs to know.
 */
export function fieldsOf(
  raw: unknown,
  { fieldMap, gained }: { fieldMap?: FieldMap; gained?: JsonObject },
  reading: Reading,
): { fields: JsonObject; own: unknown; isPlain?: () => boolean } {
  const { event, stated, shape } = recognise(raw, fieldMap, reading);
  const history = stated.history === undefined ? undefined : readHistory(stated.history, reading);
  if (!shape) {
    const messages = stated.history ?? [];
    const isPlain = (): boolean =>
      [messages].flat().every(isPlainMessage) && Object.keys(fieldMap ?? {}).length === 0;
    return { fields: coerceValues(Object.assign(stated, history)), own: raw, isPlain };
  }

  const derived = Object.entries({ ...shape.read(event, reading), ...(!reading.literal && gained) }).filter(
    ([field, value]) => isGiven(field, value),
  );
  const context = parseIfJson(stated.context);
  // In a span exported by an SDK, `context` holds the trace and span ids, not the interaction's context.
  if (isJsonObject(context) && ('span_id' in context || 'spanId' in context)) delete stated.context;
  // In a data set, it is the passage that the answer should rest on.
  if (shape === columns && context !== undefined && !isJsonObject(context)) {
    derived.unshift(['documents', context]);
    delete stated.context;
  }
  const foreign = (shape.ownFields ?? []).filter((name) => !fieldMap?.[name]);
  const ours = (all: object): JsonObject =>
    Object.fromEntries(Object.entries(all).filter(([name]) => !foreign.includes(name)));
  return {
    fields: coerceValues({ ...Object.fromEntries(derived), ...ours(stated), ...history }),
    own: foreign.length > 0 && isJsonObject(raw) ? ours(raw) : raw,
  };
}

export function statedUser(raw: unknown, fieldMap: FieldMap | undefined): string | undefined {
  const user = valueAt(raw, fieldMap?.user_id ?? 'user_id') ?? valueAt(raw, 'request.user');
  return typeof user === 'string' || typeof user === 'number' ? String(user) : undefined;
}

/** The reader that takes this event. It may still turn out to be invalid. */
export function shapeOf(raw: unknown, fieldMap: FieldMap | undefined): Shape | 'own' | 'unknown' {
  try {
    const { shape, stated } = recognise(raw, fieldMap, { literal: false });
    return shape ?? (typeof stated.input_text === 'string' ? 'own' : 'unknown');
  } catch (error) {
    if (error instanceof InvalidEvent) return 'unknown';
    throw error;
  }
}

/** `stated` holds the fields that the event gives under our names. `shape` is unset if those include its texts. */
function recognise(
  raw: unknown,
  fieldMap: FieldMap = {},
  { literal }: Reading,
): { event: JsonObject; stated: JsonObject; shape?: Shape } {
  const given = Array.isArray(raw) && isMessage(raw[0]) ? { messages: raw } : raw;
  if (!isJsonObject(given)) throw new InvalidEvent(`expected a JSON object, received ${kindOf(raw)}`);
  const stated = statedFields(given);
  for (const [field, path] of Object.entries(fieldMap)) {
    // The optional fields are read by dimensions.ts and evidence.ts.
    if (!canonicalField(field)) continue;
    const value = valueAt(given, path, literal ? undefined : parseIfJson);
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
  if (texts === 2) return { event: given, stated };

  // A reader sees each of our fields once, under our own spelling. An empty `response` is an empty reply.
  const others = Object.entries(given).filter(
    ([name]) => !canonicalField(name) || (canonicalField(name) === 'response' && !hasShape),
  );
  const event = { ...Object.fromEntries(others), ...stated };
  const candidates = texts === 1 && !hasShape ? [columns] : SHAPES;
  const shape = candidates.find((one) => (one.inFirstRelease ?? !literal) && one.matches(event));
  if (shape) return { event, stated, shape };
  if (member(given, 'resourceSpans') !== undefined)
    throw new InvalidEvent('an OTLP batch: post it to /v1/traces, or name its topic in TOPIC_OTLP');
  throw new InvalidEvent(
    describeMissing(
      ['input_text', 'output_text'].filter((field) => !(field in stated)),
      Object.keys(given),
    ),
  );
}

export function describeMissing(missing: readonly string[], found: readonly string[]): string {
  const required = missing.map((field) => `${field}: is required`).join('; ');
  if (found.length === 0) return required;
  return `${required}. Found ${listNames(found)}. To read other names, set FIELD_MAP=${missing.map((field) => `${field}=NAME`).join(',')}`;
}

function readHistory(given: unknown, reading: Reading): JsonObject {
  const history = readMessages(given, 'history', reading);
  return { history, tool_calls: toolCallsInHistory(history) };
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
  if ('occurred_at' in fields) fields.occurred_at = respelled(fields.occurred_at);
  const { reflect } = fields;
  fields.reflect =
    BOOLEANS.get(typeof reflect === 'string' ? reflect.trim().toLowerCase() : reflect) ?? reflect;
  // Avro and CSV have no type for an arbitrary JSON object, so they carry the context as a JSON string.
  fields.context = parseIfJson(fields.context);
  return fields;
}

/** The first reader that matches an event reads it, so the more specific ones come first. */
const SHAPES: readonly Shape[] = [
  loggedCall,
  liteLlm,
  chat,
  shareGpt,
  chatExport,
  bedrockLog,
  langfuse,
  langSmith,
  span,
  columns,
];

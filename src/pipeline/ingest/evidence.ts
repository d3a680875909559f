// Reads `documents`, `tool_calls` and `lessons`. Nothing here throws: what cannot be used is left out.
import { isDeepStrictEqual } from 'node:util';
import { clipEnd } from '../../contract/clip.js';
import type { Document, ToolCall } from '../../contract/evidence.js';
import { MAX_ID_CHARS, type Interaction, type LessonChoice, type Turn } from '../../contract/interaction.js';
import { isJsonObject, type JsonObject } from '../../contract/json.js';
import type { LeftOut } from './dimensions.js';
import { normaliseName, valueAt, type FieldMap } from './field-map.js';
import { toolCallsInHistory } from './messages/tool-calls.js';
import { asText, kindOf, member, parseIfJson } from './values.js';

/** As many as `recall` can return. */
const MAX_LESSONS = 50;
const MAX_LESSON_ID_CHARS = 64;

type Field = 'documents' | 'tool_calls' | 'lessons';

/** Takes each field from FIELD_MAP, then from the event itself, and then from what its reader found. */
export function readEvidence(
  raw: unknown,
  ofShape: JsonObject,
  fieldMap: FieldMap = {},
): Pick<Interaction, Field> & { leftOut: LeftOut[] } {
  const leftOut: LeftOut[] = [];
  const own = Object.entries(isJsonObject(raw) ? raw : {}).filter(([name]) => /^[\s_-]*[dtl]/i.test(name));
  function read<T>(field: Field, parse: (value: unknown) => [T, fault?: string | false]): T {
    const path = fieldMap[field];
    const given = [
      path && valueAt(raw, path, parseIfJson),
      own.find(([name]) => normaliseName(name) === normaliseName(field))?.[1],
      ofShape[field],
    ].find((value) => value != null && value !== '');
    const [value, fault] = parse(parseIfJson(given));
    if (fault)
      leftOut.push({
        field,
        reason: 'wrong_type',
        detail: `Some or all of ${field} was left out: ${fault}.`,
      });
    return value;
  }
  return {
    documents: read('documents', (value) => {
      const { documents, unreadable } = readDocuments(value);
      return [documents, unreadable > 0 && 'a document must be text, or an object with its text in `text`'];
    }),
    tool_calls: read('tool_calls', readToolCalls),
    lessons: read('lessons', readLessons),
    leftOut,
  };
}

export function readDocuments(value: unknown): { documents: Document[]; unreadable: number } {
  const items = [parseIfJson(value) ?? []].flat().filter((item: unknown) => item != null && item !== '');
  const documents = items.flatMap((item: unknown) => {
    // LangChain wraps a serialised document in `kwargs`, and LlamaIndex wraps one in `node`.
    const holder = member(item, 'kwargs', 'node') ?? item;
    const content =
      typeof item === 'string' ? item : member(holder, 'text', 'content', 'pageContent', 'snippet', 'data');
    // Bedrock's knowledge bases and Cohere keep the text one level further down.
    const text = member(content, 'text', 'snippet') ?? content;
    const id = member(holder, 'id', 'id_', 'url', 'source') ?? member(member(holder, 'metadata'), 'source');
    if (typeof text !== 'string') return [];
    const isId = typeof id === 'string' || typeof id === 'number';
    return { id: isId ? clipEnd(String(id), MAX_ID_CHARS).toWellFormed() : null, text: text.toWellFormed() };
  });
  return { documents, unreadable: items.length - documents.length };
}

function readToolCalls(value: unknown): [ToolCall[], string | false] {
  const items = [value ?? []].flat();
  const calls = items.flatMap((item: unknown) => {
    const called = member(item, 'function') ?? item;
    const [name, result] = [member(called, 'name'), member(item, 'result', 'output')];
    if (typeof name !== 'string') return [];
    return {
      name: name.toWellFormed(),
      arguments: asText(member(called, 'arguments', 'args', 'input') ?? '').toWellFormed(),
      result: result === undefined ? null : asText(result).toWellFormed(),
      failed: member(item, 'failed', 'isError') === true,
    };
  });
  return [calls, calls.length < items.length && 'a call must be an object with a `name`'];
}

function readLessons(value: unknown): [LessonChoice, string?] {
  const none = { shown: [], withheld: [] };
  if (value === undefined) return [none];
  const [shown, withheld] = ['shown', 'withheld'].map((name) => parseIfJson(member(value, name)) ?? []);
  const isIds = (list: unknown): list is string[] =>
    Array.isArray(list) &&
    list.length <= MAX_LESSONS &&
    list.every((id) => typeof id === 'string' && id.length <= MAX_LESSON_ID_CHARS && /^[\w-]+$/.test(id));
  if (isJsonObject(value) && isIds(shown) && isIds(withheld)) return [{ shown, withheld }];
  return [
    none,
    `expected the lists of ids that recall returned, as {shown, withheld}, and received another ${kindOf(value)}`,
  ];
}

/** Leaves out `tool_calls` where a reader would find the same in `history`, so that no result is sent twice. */
export function withoutRepeatedCalls(event: { history: Turn[]; tool_calls: ToolCall[] }): JsonObject {
  const isRepeated = isDeepStrictEqual(event.tool_calls, toolCallsInHistory(event.history));
  return { ...event, tool_calls: isRepeated ? undefined : event.tool_calls };
}

// The content parts of OpenAI's, Anthropic's and OpenTelemetry's messages, and the text that each becomes.
// That text is part of the default event id, so it must not change.
import { TOOL_CALL, type ToolCall } from '../../../contract/evidence.js';
import { InvalidEvent, isJsonObject, type JsonObject } from '../../../contract/json.js';
import { asText, member, parseIfJson } from '../values.js';

/** Matches a content part by its `type`. Providers' built-in tools each add types, so suffixes are matched. */
const ofType =
  (pattern: RegExp) =>
  (part: unknown): boolean =>
    isJsonObject(part) && typeof part.type === 'string' && pattern.test(part.type);
export const isText = ofType(/^(text|input_text|output_text|refusal)$/);
export const isToolCall = ofType(/^function$|tool_use$|_call$/);
export const isToolResult = ofType(/tool_result$|^tool_call_response$|_call_output$/);
export const isThinking = ofType(/^(thinking|redacted_thinking|reasoning)$/);

export function partText(part: unknown, path: string): string {
  if (typeof part === 'string') return part;
  if (!isJsonObject(part)) throw new InvalidEvent(`${path}: expected text or parts`);
  const type = typeof part.type === 'string' ? part.type : 'text';
  if (isText({ type })) {
    const text = part.text ?? part.content ?? part.refusal;
    if (typeof text !== 'string') throw new InvalidEvent(`${path}: a text part has no text`);
    return text;
  }
  if (isToolCall(part)) return callText(part);
  if (isToolResult(part)) {
    const result = part.content ?? part.response ?? part.result ?? part.output ?? '';
    const isParts =
      Array.isArray(result) &&
      result.every((item) => isJsonObject(item) && (item.type === 'text' || item.type === 'image'));
    return isParts ? result.map((item) => partText(item, path)).join('\n') : asText(result);
  }
  const medium = /image|audio|video|file|document/.exec(
    [type, part.modality, part.mime_type].filter((hint) => typeof hint === 'string').join(),
  );
  return `[${medium?.[0] ?? type.slice(0, 32)}]`;
}

export function callText(call: JsonObject): string {
  const { name, arguments: given, input } = functionOf(call);
  return `${TOOL_CALL}${asText(name ?? call.type ?? '')}(${asText(parseIfJson(given ?? input ?? ''))})`;
}

export type Call = ToolCall & { id: unknown };

/** A tool that the provider runs itself, such as a web search, has its own names for its input and may hold its result. */
export function callOf(call: JsonObject): Call {
  const called = functionOf(call);
  const result = member(call, 'error', 'output', 'outputs', 'results');
  return {
    id: member(call, 'callId', 'id'),
    name: asText(called.name ?? call.type ?? ''),
    arguments: asText(parseIfJson(member(called, 'arguments', 'input', 'action', 'queries', 'code') ?? '')),
    result: result === undefined ? null : asText(result),
    failed: call.error != null || call.status === 'failed',
  };
}

function functionOf(call: JsonObject): JsonObject {
  return [call.function, call.custom].find(isJsonObject) ?? call;
}

/** One SDK's way of writing messages. Each function returns undefined for what is not its own. */
export interface Dialect {
  message?: (message: JsonObject) => JsonObject | undefined;
  part?: (part: JsonObject) => JsonObject[] | undefined;
}

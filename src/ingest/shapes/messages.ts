// Converts OpenAI, Anthropic and OpenTelemetry chat messages into plain-text turns.
import type { Turn } from '../../contract/interaction.js';
import { isJsonObject, parseJson, type JsonObject } from '../../contract/json.js';
import { InvalidEvent, LIMITS } from '../../contract/limits.js';

const ROLES: Record<string, string> = {
  human: 'user',
  ai: 'assistant',
  model: 'assistant',
  developer: 'system',
  function: 'tool',
};

/** Matches a content part by its `type`. Providers' built-in tools each add types, so suffixes are matched. */
const ofType =
  (pattern: RegExp) =>
  (part: unknown): boolean =>
    isJsonObject(part) && typeof part.type === 'string' && pattern.test(part.type);
const isText = ofType(/^(text|input_text|output_text|refusal)$/);
const isToolCall = ofType(/^function$|tool_use$|_call$/);
const isToolResult = ofType(/tool_result$|^tool_call_response$|_call_output$/);
const isThinking = ofType(/^(thinking|redacted_thinking|reasoning)$/);

export interface Message extends Turn {
  callsTool: boolean;
}

export interface Conversation {
  input_text: string;
  output_text: string;
  history: Turn[];
}

/** Parses a string that contains a JSON object or array, as logs and spreadsheets often do. */
export function parseIfJson(value: unknown): unknown {
  if (typeof value !== 'string' || !/^\s*[[{]/.test(value)) return value;
  const parsed = parseJson(value);
  return parsed.kind === 'value' ? parsed.value : value;
}

export function readMessages(value: unknown, path: string): Message[] {
  const messages = parseIfJson(value);
  if (!Array.isArray(messages)) throw new InvalidEvent(`${path}: expected an array of messages`);
  if (messages.length > LIMITS.turns)
    throw new InvalidEvent(`${path}: more than ${LIMITS.turns} turns`, 'too_large');
  return messages.flatMap((message, at) => readMessage(message, `${path}.${at}`));
}

/** One message can become several turns, because Anthropic puts tool results inside the user's message. */
export function readMessage(message: unknown, path: string): Message[] {
  if (!isJsonObject(message)) throw new InvalidEvent(`${path}: expected a message object`);
  // OpenAI's Responses API lists tool calls, tool results and reasoning as items without a role.
  const bare = message.role === undefined && [isToolCall, isToolResult, isThinking].some((is) => is(message));
  if (!bare && typeof message.role !== 'string') throw new InvalidEvent(`${path}.role: is required`);
  const stated = bare ? 'assistant' : String(message.role).toLowerCase();
  const role = Object.hasOwn(ROLES, stated) ? (ROLES[stated] ?? stated) : stated;

  const calls = [message.tool_calls, message.function_call].flat().filter(isJsonObject);
  const content = bare ? [message] : contentOf(message);
  if (content === undefined && calls.length === 0 && !('content' in message))
    throw new InvalidEvent(`${path}.content: is required`);
  const parts = [content ?? []].flat();

  const results = parts
    .filter(isToolResult)
    .map((part) => ({ role: 'tool', content: partText(part, path), callsTool: false }));
  const ownContent = parts.filter((part) => !isToolResult(part) && !isThinking(part));
  if (ownContent.length + calls.length === 0 && (results.length > 0 || bare)) return results;
  // Anthropic splits a sentence into parts around each citation.
  const cites = ownContent.some((part) => isJsonObject(part) && Array.isArray(part.citations));
  const lines: string[] = [];
  for (const [at, part] of ownContent.entries()) {
    const sentenceStart = cites && isText(part) && isText(ownContent[at - 1]) ? lines.pop() : undefined;
    lines.push((sentenceStart ?? '') + partText(part, `${path}.content`));
  }
  const text = [...lines, ...calls.map(toolCall)].filter(Boolean).join('\n');
  return [...results, { role, content: text, callsTool: calls.length > 0 || ownContent.some(isToolCall) }];
}

/** OpenAI leaves `content` empty for a refusal and for a spoken reply. */
function contentOf({ parts, content, refusal, audio }: JsonObject): unknown {
  const ownContent = parts ?? content;
  if (ownContent != null && ownContent !== '') return ownContent;
  return refusal ?? (isJsonObject(audio) ? (audio.transcript ?? '[audio]') : ownContent);
}

function partText(part: unknown, path: string): string {
  if (typeof part === 'string') return part;
  if (!isJsonObject(part)) throw new InvalidEvent(`${path}: expected text or parts`);
  const type = typeof part.type === 'string' ? part.type : 'text';
  if (isText({ type })) {
    const text = part.text ?? part.content ?? part.refusal;
    if (typeof text !== 'string') throw new InvalidEvent(`${path}: a text part has no text`);
    return text;
  }
  if (isToolCall(part)) return toolCall(part);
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

function toolCall(call: JsonObject): string {
  const { name, arguments: given, input } = [call.function, call.custom].find(isJsonObject) ?? call;
  return `[tool call] ${asText(name ?? call.type ?? '')}(${asText(parseIfJson(given ?? input ?? ''))})`;
}

function asText(value: unknown): string {
  return typeof value === 'string' ? value : JSON.stringify(value);
}

/** The last message is the reply, the last user message is the request, and the rest are history. */
export function conversationOf(messages: readonly Message[], path: string): Conversation {
  const reply = messages.at(-1);
  if (reply?.role !== 'assistant') throw new InvalidEvent(`${path}: does not end with the assistant's reply`);
  const request = messages.findLast(({ role }) => role === 'user');
  if (!request) throw new InvalidEvent(`${path}: holds no message from the user`);
  const history = messages
    .filter((message) => message !== reply && message !== request)
    .map(({ role, content }) => ({ role, content }));
  return { input_text: request.content, output_text: reply.content, history };
}

export function systemTurn(system: unknown, path: string): Message[] {
  return system == null || system === '' ? [] : readMessage({ role: 'system', content: system }, path);
}

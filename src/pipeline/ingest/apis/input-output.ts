// Tracing tools and data sets record an "input" and an "output". Each may be text, messages or an API's own object.
import { InvalidEvent, isJsonObject, type JsonObject } from '../../../contract/json.js';
import { isMessage } from '../messages/common-form.js';
import { conversationOf, withOneReply, type Conversation } from '../messages/conversation.js';
import { isText, isThinking, isToolCall } from '../messages/parts.js';
import { readMessage, readMessages, type Message } from '../messages/read.js';
import { asText, listNames, member, objectsIn, parseIfJson } from '../values.js';
import { answerIn, apiResponseIn, isApiError, requestMessages, withAnswer } from './call.js';

const READING = { literal: false };
const REQUEST_KEYS = [
  'question',
  'query',
  'input',
  'prompt',
  'message',
  'userMessage',
  'newMessage',
  'userInput',
  'text',
];
const REPLY_KEYS = ['answer', 'output', 'response', 'reply', 'completion', 'result', 'text', 'message'];

interface Sides {
  /** The names of the two fields, for messages. */
  names: [input: string, output: string];
  /** The output is a function's result, which may hold the reply beside other things. A model's output is the reply. */
  wrapsReply?: boolean;
}

export function conversationBetween(
  input: unknown,
  output: unknown,
  { names, wrapsReply }: Sides,
): Conversation {
  if (output == null) throw new InvalidEvent(`${names[1]}: is missing, so there is no reply`);
  if (isApiError(output)) throw new InvalidEvent(`${names[1]}: holds an error, and no reply`);
  const response = apiResponseIn(output);
  if (response)
    return conversationOf(withAnswer(askedIn(input, names[0]), answerIn(response), READING), names[0]);
  const written = writtenIn(output, names[1], wrapsReply);
  // A graph's output is its whole state, with the request in it.
  if (written.some(({ role }) => role === 'user')) return conversationOf(written, names[1]);
  return conversationOf([...askedIn(input, names[0]), ...withOneReply(written, names[1], READING)], names[0]);
}

function askedIn(input: unknown, path: string): Message[] {
  const value = parseIfJson(input);
  const list = Array.isArray(value) ? (value as unknown[]).flat() : [value];
  if (list.some(isMessage))
    return readMessages(
      list.filter((item) => !isToolDefinition(item)),
      path,
      READING,
    );
  if (isJsonObject(value)) {
    const listed = member(value, 'messages', 'contents', 'input');
    if (Array.isArray(listed) || value.contents)
      return requestMessages(
        value.messages ? { ...value, input: undefined, messages: [listed].flat(2) } : value,
        READING,
      );
    const inner = argumentsOf(value) ?? member(value, ...REQUEST_KEYS);
    if (inner !== undefined) return askedIn(inner, path);
  }
  if (typeof input === 'string' || typeof input === 'number')
    return readMessage({ role: 'user', content: String(input) }, path, READING);
  if (input == null) throw new InvalidEvent(`${path}: is missing, so there is no request`);
  const keys = isJsonObject(value) ? Object.keys(value) : [];
  throw new InvalidEvent(
    `${path}: it is not clear which part is the request${keys.length > 0 ? ` (it has ${listNames(keys)})` : ''}. Name it, as in FIELD_MAP=input_text=${path}.NAME`,
  );
}

/** Langfuse's LangChain handler lists the tools on offer as messages. */
function isToolDefinition(item: unknown): boolean {
  return member(item, 'role') === 'tool' && member(member(item, 'content'), 'type') === 'function';
}

/** A traced Python function has `args` and `kwargs`. Its only argument, or else its keyword arguments, are the input. */
function argumentsOf({ args, kwargs }: JsonObject): unknown {
  if (!Array.isArray(args) || !isJsonObject(kwargs)) return undefined;
  const all = [...(args as unknown[]), ...Object.values(kwargs)];
  return all.length === 1 ? all[0] : args.length === 0 ? kwargs : undefined;
}

/** Tracing tools also record a choice in place of its message, and tool calls with no message around them. */
function asMessage(item: unknown): unknown {
  if (!isJsonObject(item) || item.role !== undefined || item.type !== undefined) return item;
  if (member(item.message, 'role') === 'assistant') return item.message;
  if (item.toolCallId && item.toolName) return { role: 'assistant', parts: [{ ...item, type: 'tool-call' }] };
  return objectsIn(item.tool_calls).some(isToolCall) ? { ...item, role: 'assistant' } : item;
}

function writtenIn(output: unknown, path: string, wrapsReply = false): Message[] {
  const value = parseIfJson(output);
  const list = [member(value, 'messages') ?? value].flat().map(asMessage);
  const isItem = (item: unknown): boolean => isMessage(item) || isToolCall(item) || isThinking(item);
  const hasContent = (item: JsonObject): boolean =>
    'content' in item ||
    member(item, 'parts', 'toolCalls', 'functionCall', 'kwargs', 'data', 'value', 'type') !== undefined;
  if (list.length > 0 && list.every(isItem) && objectsIn(list).every(hasContent)) {
    const messages = readMessages(list, path, READING);
    // An empty reply is an empty text. A filter leaves null.
    if (objectsIn(list).at(-1)?.content === null && messages.at(-1)?.content === '')
      throw new InvalidEvent(`${path}: the message has no content, so there is no reply`);
    return messages;
  }
  const inner = wrapsReply ? member(value, ...REPLY_KEYS) : undefined;
  if (inner !== undefined) return writtenIn(inner, path, wrapsReply);
  if (wrapsReply && member(value, 'error')) throw new InvalidEvent(`${path}: holds an error, and no reply`);
  const isParts = Array.isArray(value) && value.some(isText);
  return readMessage({ role: 'assistant', content: isParts ? value : asText(output) }, path, READING);
}

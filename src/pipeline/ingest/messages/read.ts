// Converts chat messages into plain-text turns.
import type { Turn } from '../../../contract/interaction.js';
import { InvalidEvent, isJsonObject, LIMITS, type JsonObject } from '../../../contract/json.js';
import { member, parseIfJson, textIn } from '../values.js';
import { inCommonForm, isPlainMessage, roleOf } from './common-form.js';
import {
  callOf,
  callText,
  isText,
  isThinking,
  isToolCall,
  isToolResult,
  partText,
  type Call,
} from './parts.js';

/**
 * An event without an id gets a hash of its content as its id. That hash is taken of a literal reading, which is how
 * the first release read the event: with thinking tags left in the text, for example. So ids stay the same when
 * readers improve. A literal reading must never change.
 */
export interface Reading {
  literal: boolean;
}

export interface Message extends Turn {
  calls: Call[];
  /** Set on a tool's result. */
  answers?: { id: unknown; name: unknown; failed: boolean };
  /** The message held thinking, which its text leaves out. */
  thinks?: boolean;
  /** Set where a saved conversation has them for each message. */
  time?: unknown;
  model?: unknown;
}

export function readMessages(value: unknown, path: string, reading: Reading): Message[] {
  const messages = parseIfJson(value);
  if (!Array.isArray(messages)) throw new InvalidEvent(`${path}: expected an array of messages`);
  if (messages.length > LIMITS.turns)
    throw new InvalidEvent(`${path}: more than ${LIMITS.turns} turns`, 'too_large');
  return messages.flatMap((message, at) => readMessage(message, `${path}.${at}`, reading));
}

export function readMessage(message: unknown, path: string, { literal }: Reading): Message[] {
  if (isPlainMessage(message))
    return [{ role: message.role, content: message.content, calls: [], thinks: false }];
  if (!isJsonObject(message)) throw new InvalidEvent(`${path}: expected a message object`);
  if (literal) return turnsOf(message, path).map((turn) => ({ ...turn, thinks: false }));
  return inCommonForm(message).flatMap((one) => turnsOf(one, path));
}

export function systemTurn(system: unknown, path: string, reading: Reading): Message[] {
  return system == null || system === ''
    ? []
    : readMessage({ role: 'system', content: system }, path, reading);
}

/** One message can become several turns, because Anthropic puts tool results inside the user's message. */
function turnsOf(message: JsonObject, path: string): Message[] {
  // OpenAI's Responses API lists tool calls, tool results and reasoning as items without a role.
  const bare = message.role === undefined && [isToolCall, isToolResult, isThinking].some((is) => is(message));
  if (!bare && typeof message.role !== 'string') throw new InvalidEvent(`${path}.role: is required`);
  const role = bare ? 'assistant' : roleOf(message);

  const calls = [message.tool_calls, message.function_call].flat().filter(isJsonObject);
  const content = bare ? [message] : contentOf(message);
  if (content === undefined && calls.length === 0 && !('content' in message))
    throw new InvalidEvent(`${path}.content: is required`);
  const parts = [content ?? []].flat();

  const results = parts
    .filter(isToolResult)
    .map((part) => ({ role: 'tool', content: partText(part, path), calls: [], answers: answerOf(part) }));
  const ownContent = parts.filter((part) => !isToolResult(part) && !isThinking(part));
  if (ownContent.length + calls.length === 0 && (results.length > 0 || bare)) return results;
  // Anthropic splits a sentence into parts around each citation.
  const cites = ownContent.some((part) => isJsonObject(part) && Array.isArray(part.citations));
  const lines: string[] = [];
  for (const [at, part] of ownContent.entries()) {
    const sentenceStart = cites && isText(part) && isText(ownContent[at - 1]) ? lines.pop() : undefined;
    lines.push((sentenceStart ?? '') + partText(part, `${path}.content`));
  }
  const turn = {
    role,
    content: [...lines, ...calls.map(callText)].filter(Boolean).join('\n'),
    calls: [...ownContent.filter(isJsonObject).filter(isToolCall), ...calls].map(callOf),
    answers: role === 'tool' ? answerOf(message) : undefined,
    thinks: parts.some(isThinking) || Boolean(member(message, 'reasoningContent', 'reasoning', 'thinking')),
    time: member(message, 'timestamp', 'createdAt'),
    model: message.model,
  };
  return [...results, turn];
}

/** OpenAI leaves `content` empty for a refusal and for a spoken reply. */
function contentOf({ parts, content, refusal, audio }: JsonObject): unknown {
  const ownContent = parts ?? content;
  if (ownContent != null && ownContent !== '') return ownContent;
  return refusal ?? (isJsonObject(audio) ? (audio.transcript ?? '[audio]') : ownContent);
}

function answerOf(result: unknown): Message['answers'] {
  return {
    id: member(result, 'toolCallId', 'toolUseId', 'callId', 'id'),
    name: member(result, 'name', 'toolName'),
    failed:
      member(result, 'isError') === true ||
      member(result, 'status') === 'error' ||
      // The tools that Anthropic runs itself report an error by the type of their content.
      textIn(member(member(result, 'content'), 'type')).endsWith('_result_error'),
  };
}

import { isJsonObject, type JsonObject } from '../../contract/json.js';
import { InvalidEvent } from '../../contract/limits.js';
import {
  conversationOf,
  parseIfJson,
  readMessage,
  readMessages,
  systemTurn,
  type Message,
} from './messages.js';
import { dimensionsInMetadata } from './metadata.js';

const UNFINISHED = ['queued', 'in_progress', 'cancelled', 'failed'];

/**
 * Returns a response id only if it is long enough to be unique. Some servers pick ids from only a thousand
 * numbers, which would make different events look like duplicates.
 */
export function ifUnique(responseId: unknown): string | undefined {
  return typeof responseId === 'string' && responseId.replace(/^[a-z]+[-_]/i, '').length >= 12
    ? responseId
    : undefined;
}

/** Extracts interaction fields from a logged OpenAI (Chat Completions, Responses) or Anthropic call. */
export function fieldsOfLoggedCall(logged: { request?: unknown; response?: unknown }): JsonObject {
  const [request, response] = [parseIfJson(logged.request), parseIfJson(logged.response)];
  if (!isJsonObject(request)) throw new InvalidEvent("request: expected the API's request object");
  if (!isJsonObject(response)) throw new InvalidEvent("response: expected the API's response object");
  const asked =
    typeof request.input === 'string'
      ? [{ role: 'user', content: request.input }]
      : (request.messages ?? request.input);
  const messages = [
    ...systemTurn(request.system ?? request.instructions, 'request.system'),
    ...readMessages(asked, 'request.messages'),
  ];
  const reply = replyIn(response);
  // Anthropic treats a trailing assistant message as a prefill, which the reply continues.
  const prefill = response.content !== undefined && messages.at(-1)?.role === 'assistant' && messages.pop();
  messages.push(prefill ? { ...reply, content: prefill.content + reply.content } : reply);
  const { version, tags } = dimensionsInMetadata(request.metadata ?? response.metadata);
  // The Responses API names a stored prompt in `prompt`. Its response gives the version even if the request did not.
  const prompt = [response.prompt, request.prompt].filter(isJsonObject).find((one) => one.version != null);
  return {
    ...conversationOf(messages, 'request.messages'),
    event_id: ifUnique(response.id),
    model: response.model ?? request.model,
    occurred_at: response.created ?? response.created_at,
    user_id: request.user ?? (isJsonObject(request.metadata) ? request.metadata.user_id : undefined),
    version: version ?? prompt?.version,
    tags,
  };
}

function replyIn(response: JsonObject): Message {
  const { choices, output, content, error, status } = response;
  if (error) throw new InvalidEvent('response: holds an error, and no reply');
  if (UNFINISHED.includes(status as string))
    throw new InvalidEvent(`response.status: is ${String(status)}, so there is no finished reply`);
  if (Array.isArray(choices)) {
    if (choices.length !== 1)
      throw new InvalidEvent(`response.choices: holds ${choices.length} replies, and only one can be judged`);
    const [choice] = choices as unknown[];
    if (!isJsonObject(choice) || !isJsonObject(choice.message))
      throw new InvalidEvent('response.choices.0.message: is required');
    return joinReplies(readMessage({ role: 'assistant', ...choice.message }, 'response.choices.0.message'));
  }
  if (output !== undefined) return joinReplies(readMessages(output, 'response.output'));
  if (content !== undefined) return joinReplies(readMessage({ role: 'assistant', content }, 'response'));
  throw new InvalidEvent('response: has none of choices, output and content');
}

export function joinReplies(messages: readonly Message[]): Message {
  const replies = messages.filter(({ role }) => role === 'assistant');
  return {
    role: 'assistant',
    content: replies.map(({ content }) => content).join('\n'),
    callsTool: replies.some(({ callsTool }) => callsTool),
  };
}

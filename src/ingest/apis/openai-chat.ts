import { isJsonObject, type JsonObject } from '../../contract/json.js';
import { InvalidEvent } from '../../contract/limits.js';
import { member, objectsIn, textIn } from '../values.js';
import { append, itemAt, noReply, onlyOne, unfinishedStream, type Api } from './api.js';

/** With no text and no call, each of these means that the call gave nothing to show. */
const FAILED = ['content_filter', 'error', 'tool_calls', 'function_call', 'length'];

/** OpenAI's Chat Completions and Completions, which most other servers imitate. */
export const openAiChat: Api = {
  isResponse: ({ choices, object }) =>
    Array.isArray(choices) &&
    (object !== undefined || objectsIn(choices).some((choice) => member(choice, 'message', 'finishReason'))),

  read({ choices, id, model, created }) {
    const choice = onlyOne(choices as unknown[], 'response.choices');
    const text = member(choice, 'text');
    const message = member(choice, 'message') ?? (text === undefined ? undefined : { content: text });
    if (!isJsonObject(message)) throw new InvalidEvent('response.choices.0.message: is required');
    const reason = textIn(member(choice, 'finishReason'));
    const isEmpty =
      !message.content &&
      !message.refusal &&
      !message.audio &&
      [member(message, 'toolCalls', 'functionCall') ?? []].flat().length === 0;
    if (isEmpty && FAILED.includes(reason)) throw noReply(reason);
    return { messages: [{ role: 'assistant', ...message }], id, model, time: created };
  },

  assemble(events) {
    const chunks = events.filter(({ choices }) => objectsIn(choices).length > 0);
    if (chunks.length === 0) return undefined;
    const messages = new Map<unknown, JsonObject>();
    const calls = new Map<unknown, JsonObject>();
    let finish_reason: unknown;
    for (const choice of chunks.flatMap(({ choices }) => objectsIn(choices))) {
      const message = itemAt(messages, choice.index ?? 0);
      const { delta } = choice;
      append(message, 'content', member(delta, 'content') ?? choice.text);
      append(message, 'refusal', member(delta, 'refusal'));
      append(message, 'reasoning', member(delta, 'reasoningContent', 'reasoning'));
      for (const piece of objectsIn([member(delta, 'toolCalls'), member(delta, 'functionCall')].flat())) {
        const call = itemAt(calls, piece.index);
        call.id ??= piece.id;
        for (const name of ['name', 'arguments']) append(call, name, member(piece.function ?? piece, name));
      }
      finish_reason = member(choice, 'finishReason') ?? finish_reason;
    }
    if (!finish_reason && !events.some(({ done }) => done)) throw unfinishedStream();
    const choices = [...messages.values()].map((message) => ({
      message: { content: '', ...message, tool_calls: [...calls.values()] },
      finish_reason,
    }));
    return { ...(chunks.find(({ id }) => id) ?? chunks[0]), choices };
  },
};

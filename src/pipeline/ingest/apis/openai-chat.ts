import { InvalidEvent, isJsonObject, type JsonObject } from '../../../contract/json.js';
import { member, objectsIn } from '../values.js';
import { append, itemAt, onlyOne, unfinishedStream, type Api } from './api.js';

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
    const stopReason = member(choice, 'finishReason');
    return { messages: [{ role: 'assistant', ...message }], stopReason, id, model, time: created };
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
      const content = member(delta, 'content') ?? choice.text;
      append(message, 'content', content);
      // Mistral's reasoning models stream parts until their thinking ends.
      for (const part of objectsIn(content)) append(message, 'content', part.text);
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

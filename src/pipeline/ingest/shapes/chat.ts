import { isJsonObject, type JsonObject } from '../../../contract/json.js';
import { apiResponseIn, isApiError } from '../apis/call.js';
import { isMessage } from '../messages/common-form.js';
import { conversationOf } from '../messages/conversation.js';
import { readMessage, readMessages, systemTurn, type Reading } from '../messages/read.js';
import { member, parseIfJson } from '../values.js';
import { fieldsOfCall } from './logged-call.js';
import { dimensionsInMetadata, type Shape } from './shape.js';

/** `{messages}`. The reply is the last message, or stands beside them as `response` or `output_text`. */
export const chat: Shape = {
  inFirstRelease: true,
  matches: ({ messages }) => messages !== undefined,
  read(event, reading) {
    const { messages, response, system } = event;
    const described = dimensionsInMetadata(event.metadata);
    if (isLoggedResponse(event, reading)) {
      const call = fieldsOfCall({ messages, system }, response, reading);
      return event.metadata == null ? call : { ...call, ...described };
    }
    const turns = [...systemTurn(system, 'system', reading), ...readMessages(messages, 'messages', reading)];
    const isAnswered = turns.at(-1)?.role === 'assistant';
    const content =
      response ??
      (isAnswered ? undefined : (event.output_text ?? member(event, 'completion', 'output', 'answer')));
    const reply =
      content === undefined
        ? []
        : readMessage(isMessage(content) ? content : { role: 'assistant', content }, 'response', reading);
    const all = [...turns, ...reply];
    return { ...conversationOf(all, 'messages'), ...described, turns: all };
  },
};

/** JSON text can be the API's response, or a structured reply that the model wrote. */
function isLoggedResponse({ response }: JsonObject, { literal }: Reading): boolean {
  const parsed = parseIfJson(response);
  if (typeof (literal ? parsed : response) === 'object') return true;
  const isReplyMessage = isJsonObject(parsed) && parsed.role === 'assistant' && 'content' in parsed;
  return !literal && (isReplyMessage || isApiError(parsed) || apiResponseIn(response) !== undefined);
}

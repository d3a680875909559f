import { InvalidEvent } from '../../../contract/json.js';
import { member, objectsIn, parseIfJson, textIn } from '../values.js';
import { chat } from './chat.js';
import type { Shape } from './shape.js';

/** LiteLLM's StandardLoggingPayload, and the rows of its table of spend logs. */
export const liteLlm: Shape = {
  matches: (event) =>
    'call_type' in event && 'messages' in event && ('end_user' in event || 'startTime' in event),
  read(event, reading) {
    if (event.status === 'failure') throw new InvalidEvent('status: the call failed, so there is no reply');
    const logged = parseIfJson(event.messages);
    const isEmpty = logged === null || (typeof logged === 'object' && Object.keys(logged).length === 0);
    const messages = isEmpty
      ? (member(parseIfJson(event.proxy_server_request), 'messages') ?? logged)
      : event.messages;
    const asked =
      typeof messages === 'string' && objectsIn(parseIfJson(messages)).length === 0
        ? [{ role: 'user', content: messages }]
        : messages;
    const fields = chat.read({ ...event, messages: asked }, reading);
    // The user in `metadata` owns the API key, and is not the one who asked.
    return {
      ...fields,
      turns: undefined,
      user_id: textIn(event.end_user) || fields.user_id,
      occurred_at: fields.occurred_at ?? event.startTime,
    };
  },
};

import { InvalidEvent } from '../../../contract/json.js';
import { objectsIn, parseIfJson, textIn } from '../values.js';
import { chat } from './chat.js';
import type { Shape } from './shape.js';

/** LiteLLM's StandardLoggingPayload. */
export const liteLlm: Shape = {
  matches: (event) =>
    'call_type' in event && 'messages' in event && ('end_user' in event || 'startTime' in event),
  read(event, reading) {
    if (event.status === 'failure') throw new InvalidEvent('status: the call failed, so there is no reply');
    const { messages } = event;
    const asked =
      typeof messages === 'string' && objectsIn(parseIfJson(messages)).length === 0
        ? [{ role: 'user', content: messages }]
        : messages;
    const fields = chat.read({ ...event, messages: asked }, reading);
    // The user in `metadata` owns the API key, and is not the one who asked.
    return {
      ...fields,
      user_id: textIn(event.end_user) || fields.user_id,
      occurred_at: fields.occurred_at ?? event.startTime,
    };
  },
};

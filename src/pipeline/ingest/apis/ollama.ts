import type { JsonObject } from '../../../contract/json.js';
import { member, objectsIn, textIn } from '../values.js';
import { unfinishedStream, type Api } from './api.js';

const isResponse = ({ done, model }: JsonObject): boolean => typeof done === 'boolean' && model !== undefined;
const messageOf = ({ message, response, thinking }: JsonObject): unknown =>
  message ?? { role: 'assistant', content: response, thinking };

/** Ollama's own chat and generate routes. */
export const ollama: Api = {
  isResponse,
  read: (response) => ({
    messages: [messageOf(response)],
    stopReason: response.done_reason,
    model: response.model,
    time: response.created_at,
  }),
  assemble(events) {
    if (!events.some(isResponse)) return undefined;
    if (!events.at(-1)?.done) throw unfinishedStream();
    const all = (name: string): unknown[] => events.map((event) => member(messageOf(event), name));
    const [content, thinking] = ['content', 'thinking'].map((name) => all(name).map(textIn).join(''));
    const tool_calls = all('toolCalls').flatMap(objectsIn);
    return { ...events.at(-1), message: { role: 'assistant', content, thinking, tool_calls } };
  },
};

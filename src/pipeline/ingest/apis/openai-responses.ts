import { InvalidEvent, isJsonObject } from '../../../contract/json.js';
import { member, objectsIn, textIn } from '../values.js';
import { unfinishedStream, type Api } from './api.js';

const UNFINISHED = ['queued', 'in_progress', 'cancelled', 'failed'];
const LAST_EVENT = /^response\.(completed|incomplete|failed|done)$/;

/** OpenAI's Responses API. */
export const openAiResponses: Api = {
  isResponse: ({ object, output }) =>
    object === 'response' ||
    objectsIn(output).some((item) => item.type === 'message' || item.role === 'assistant'),

  read({ output, status, id, model, created_at, incomplete_details }) {
    if (UNFINISHED.includes(textIn(status)))
      throw new InvalidEvent(`response.status: is ${textIn(status)}, so there is no finished reply`);
    return {
      messages: output,
      stopReason: member(incomplete_details, 'reason') ?? status,
      id,
      model,
      time: created_at,
    };
  },

  assemble(events) {
    if (!events.some(({ type }) => textIn(type).startsWith('response.'))) return undefined;
    const response = events.findLast(({ type }) => LAST_EVENT.test(textIn(type)))?.response;
    if (!isJsonObject(response)) throw unfinishedStream();
    // Some servers leave the output out of the last event.
    const items = events.filter(({ type }) => type === 'response.output_item.done').map(({ item }) => item);
    return {
      object: 'response',
      ...response,
      output: objectsIn(response.output).length > 0 ? response.output : items,
    };
  },
};

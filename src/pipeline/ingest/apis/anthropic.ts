import { isJsonObject, type JsonObject } from '../../../contract/json.js';
import { member } from '../values.js';
import { append, itemAt, unfinishedStream, type Api } from './api.js';

/** Anthropic's Messages API. */
export const anthropic: Api = {
  isResponse: (response) =>
    'content' in response && (response.type === 'message' || 'stop_reason' in response),

  read: (response) => ({
    messages: [{ role: 'assistant', content: response.content, tool_calls: response.tool_calls }],
    continuesPrefill: true,
    stopReason: response.stop_reason,
    id: response.id,
    model: response.model,
    time: response.created ?? response.created_at,
  }),

  assemble(events) {
    const start = events.find(({ type }) => type === 'message_start')?.message;
    if (!isJsonObject(start)) return undefined;
    const stop_reason = events.map(({ delta }) => member(delta, 'stopReason')).findLast(Boolean);
    if (!stop_reason && !events.some(({ type }) => type === 'message_stop')) throw unfinishedStream();
    const blocks = new Map<unknown, JsonObject>();
    for (const { type, index, content_block, delta } of events) {
      if (type === 'content_block_start' && isJsonObject(content_block))
        blocks.set(index, { ...content_block });
      if (type !== 'content_block_delta') continue;
      const block = itemAt(blocks, index);
      append(block, 'text', member(delta, 'text'));
      append(block, 'input', member(delta, 'partialJson'));
      if (member(delta, 'citation')) block.citations = [];
    }
    return { ...start, type: 'message', content: [...blocks.values()], stop_reason };
  },
};

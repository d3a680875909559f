import { isJsonObject, type JsonObject } from '../../../contract/json.js';
import { member, objectsIn } from '../values.js';
import { append, itemAt, unfinishedStream, type Api } from './api.js';

/** Amazon Bedrock's Converse and ConverseStream. */
export const bedrock: Api = {
  isResponse: ({ output }) => Array.isArray(member(member(output, 'message'), 'content')),

  read(response) {
    const message = member(response.output, 'message');
    const id = member(response.ResponseMetadata, 'RequestId') ?? member(response.$metadata, 'requestId');
    return { messages: [message], continuesPrefill: true, stopReason: response.stopReason, id };
  },

  assemble(events) {
    if (!events.some(({ messageStart }) => messageStart)) return undefined;
    const stopReason = member(events.findLast(({ messageStop }) => messageStop)?.messageStop, 'stopReason');
    if (!stopReason) throw unfinishedStream();
    const blocks = new Map<unknown, JsonObject>();
    for (const event of objectsIn(
      events.map((one) => member(one, 'contentBlockStart', 'contentBlockDelta')),
    )) {
      const block = itemAt(blocks, event.contentBlockIndex);
      const call = member(event.start, 'toolUse');
      if (isJsonObject(call)) block.toolUse = { ...call };
      if (isJsonObject(block.toolUse))
        append(block.toolUse, 'input', member(member(event.delta, 'toolUse'), 'input'));
      append(block, 'text', member(event.delta, 'text'));
      block.reasoningContent ??= member(event.delta, 'reasoningContent');
    }
    return { output: { message: { role: 'assistant', content: [...blocks.values()] } }, stopReason };
  },
};

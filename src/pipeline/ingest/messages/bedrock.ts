import { asText, member, objectsIn, textIn } from '../values.js';
import type { Dialect } from './parts.js';

const MEDIA = ['image', 'document', 'video', 'audio'];

/** The content blocks of Bedrock's Converse API. A block has one member, whose name says what it is. */
export const bedrock: Dialect = {
  part(part) {
    if (part.type !== undefined || typeof part.text === 'string') return undefined;
    const { toolUse, toolResult, citationsContent, guardContent } = part;
    if (part.reasoningContent) return [{ type: 'thinking' }];
    if (part.cachePoint) return [];
    if (toolUse)
      return [
        {
          type: 'tool_use',
          id: member(toolUse, 'toolUseId'),
          name: member(toolUse, 'name'),
          input: member(toolUse, 'input'),
        },
      ];
    if (toolResult) {
      const blocks = objectsIn(member(toolResult, 'content'));
      const content = blocks
        .map((block) => asText(member(block, 'text', 'json') ?? `[${Object.keys(block).join()}]`))
        .join('\n');
      return [
        {
          type: 'tool_result',
          id: member(toolResult, 'toolUseId'),
          content,
          status: member(toolResult, 'status'),
        },
      ];
    }
    if (citationsContent)
      return objectsIn(member(citationsContent, 'content')).map(({ text }) => ({
        type: 'text',
        text,
        citations: [],
      }));
    if (guardContent) return [{ type: 'text', text: textIn(member(member(guardContent, 'text'), 'text')) }];
    const medium = MEDIA.find((name) => name in part);
    return medium ? [{ type: medium }] : undefined;
  },
};

import { member } from '../values.js';
import type { Dialect } from './parts.js';

/** Gemini's Content. A part has no `type`, and the one member that has a value says what it is. */
export const gemini: Dialect = {
  message: (message) =>
    message.role == null && Array.isArray(message.parts) ? { ...message, role: 'user' } : undefined,
  part(part) {
    if (part.type !== undefined) return undefined;
    if (part.thought === true) return [{ type: 'thinking' }];
    if (typeof part.text === 'string') return [{ ...part, type: 'text' }];

    const call = member(part, 'functionCall');
    if (call)
      return [
        { type: 'tool_use', id: member(call, 'id'), name: member(call, 'name'), input: member(call, 'args') },
      ];
    const answer = member(part, 'functionResponse');
    const content = member(answer, 'response');
    if (answer)
      return [
        {
          type: 'tool_result',
          id: member(answer, 'id'),
          name: member(answer, 'name'),
          content,
          is_error: Boolean(member(content, 'error')),
        },
      ];

    const code = member(part, 'executableCode');
    if (code) return [{ type: 'tool_use', name: 'code_execution', input: { code: member(code, 'code') } }];
    const run = member(part, 'codeExecutionResult');
    if (run)
      return [
        {
          type: 'tool_result',
          content: member(run, 'output'),
          is_error: member(run, 'outcome') !== 'OUTCOME_OK',
        },
      ];

    const file = member(part, 'inlineData', 'fileData');
    if (file) return [{ type: 'blob', mime_type: member(file, 'mimeType') ?? 'file' }];
    return member(part, 'thoughtSignature') === undefined ? undefined : [];
  },
};

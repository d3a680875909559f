import { isJsonObject, type JsonObject } from '../../../contract/json.js';
import { member, objectsIn, textIn } from '../values.js';
import type { Dialect } from './parts.js';

/** Markers, citations and an application's own data, none of which the model wrote as its reply. */
const NOT_TEXT = /^(step-start|source(-url|-document)?|data-.*|redacted-reasoning)$/;

/** The Vercel AI SDK's UIMessage and ModelMessage, in versions 4 and later. */
export const vercel: Dialect = {
  message(message) {
    if (!Array.isArray(message.toolInvocations) || message.parts != null) return undefined;
    const steps = objectsIn(message.toolInvocations).map((toolInvocation) => ({
      type: 'tool-invocation',
      toolInvocation,
    }));
    const text = { type: 'text', text: message.content ?? '' };
    const isWaiting = steps.some(({ toolInvocation }) => toolInvocation.state !== 'result');
    return { ...message, parts: isWaiting ? [text, ...steps] : [...steps, text] };
  },
  part(part) {
    const type = textIn(part.type);
    if (NOT_TEXT.test(type)) return [];
    if (type === 'tool-call') return [callOf(part)];
    if (type === 'tool-result' || type === 'tool-error') return [resultOf(part)];
    if (!type.startsWith('tool-') && type !== 'dynamic-tool') return undefined;
    const step = isJsonObject(part.toolInvocation)
      ? part.toolInvocation
      : { toolName: type.slice('tool-'.length), ...part };
    return /^(result|output-)/.test(textIn(step.state)) ? [callOf(step), resultOf(step)] : [callOf(step)];
  },
};

function callOf(step: JsonObject): JsonObject {
  return { type: 'tool_use', id: step.toolCallId, name: step.toolName, input: member(step, 'input', 'args') };
}

function resultOf(step: JsonObject): JsonObject {
  const error = member(step, 'errorText', 'error');
  const output = member(step, 'output', 'result');
  // A ModelMessage wraps the output, and gives its kind as `type`.
  const kind = step.type === 'tool-result' ? textIn(member(output, 'type')) : '';
  return {
    type: 'tool_result',
    id: step.toolCallId,
    content: error ?? (kind ? member(output, 'value') : undefined) ?? output,
    is_error: error !== undefined || step.isError === true || kind.startsWith('error'),
  };
}

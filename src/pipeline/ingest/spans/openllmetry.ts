import type { JsonObject } from '../../../contract/json.js';
import { readDocuments } from '../evidence.js';
import { readMessages, type Message } from '../messages/read.js';
import { member, objectsIn, parseIfJson, textIn } from '../values.js';
import { firstOf, listAt, type Attributes } from './attributes.js';
import { conversationOfCall, type Convention } from './convention.js';

const [PROMPT, COMPLETION] = ['gen_ai.prompt', 'gen_ai.completion'];

/** Traceloop's OpenLLMetry, with attributes such as `gen_ai.prompt.0.content`. */
export const openLlmetry: Convention = {
  roleOf(attributes) {
    const type = textIn(attributes.get('llm.request.type'));
    if (type) return type === 'chat' || type === 'completion' ? 'model' : 'other';
    const kind = attributes.get('traceloop.span.kind');
    if (kind !== undefined) return kind === 'tool' ? 'tool' : 'wrapper';
    return listAt(attributes, COMPLETION).length > 0 ? 'model' : undefined;
  },
  conversationOf(attributes, _, reading) {
    const messagesAt = (name: string, role: string): Message[] =>
      readMessages(
        listAt(attributes, name).map((message) => asChatMessage(message, role)),
        name,
        reading,
      );
    return conversationOfCall(
      () => messagesAt(PROMPT, 'user'),
      messagesAt(COMPLETION, 'assistant'),
      [PROMPT, COMPLETION],
      reading,
    );
  },
  documentsOf(attributes) {
    const documents = member(parseIfJson(attributes.get('traceloop.entity.output')), 'documents');
    return documents === undefined ? undefined : readDocuments(documents).documents;
  },
};

function asChatMessage(message: Attributes, defaultRole: string): JsonObject {
  const content = firstOf(message, 'content', 'user') ?? '';
  const parts = objectsIn(parseIfJson(content));
  const role = message.get('role') ?? defaultRole;
  const older = message.has('function_call.name')
    ? [{ name: message.get('function_call.name'), arguments: message.get('function_call.arguments') }]
    : [];
  // Thinking is logged as a completion of its own.
  if (role === 'thinking') return { role: 'assistant', content: [{ type: 'thinking' }] };
  return {
    role,
    content: parts.length > 0 && parts.every(({ type }) => type) && role !== 'tool' ? parts : content,
    refusal: message.get('refusal'),
    tool_call_id: message.get('tool_call_id'),
    tool_calls: [...listAt(message, 'tool_calls').map((call) => Object.fromEntries(call)), ...older],
  };
}

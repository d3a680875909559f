import { isJsonObject, type JsonObject } from '../../../contract/json.js';
import { conversationBetween } from '../apis/input-output.js';
import { readDocuments } from '../evidence.js';
import type { Conversation } from '../messages/conversation.js';
import { readMessages, type Message, type Reading } from '../messages/read.js';
import { fieldsOfCall } from '../shapes/logged-call.js';
import { parseIfJson } from '../values.js';
import { listAt, type Attributes } from './attributes.js';
import { conversationOfCall, type Convention } from './convention.js';
import type { Role } from './trace.js';

const [INPUT, OUTPUT] = ['llm.input_messages', 'llm.output_messages'];

const KINDS = new Map<unknown, Role>([
  ['LLM', 'model'],
  ['AGENT', 'agent'],
  ['CHAIN', 'chain'],
  ['TOOL', 'tool'],
  ['RETRIEVER', 'retriever'],
  ['RERANKER', 'retriever'],
  ['GUARDRAIL', 'check'],
  ['EVALUATOR', 'check'],
]);

/** OpenInference, which Phoenix and Arize use. */
export const openInference: Convention = {
  inFirstRelease: true,
  roleOf(attributes, span) {
    // Phoenix's exports move the kind out of the attributes.
    const kind =
      attributes.get('openinference.span.kind') ?? (KINDS.has(span.span_kind) ? span.span_kind : undefined);
    return kind === undefined ? undefined : (KINDS.get(kind) ?? 'other');
  },
  conversationOf(attributes, span, reading) {
    const messagesAt = (name: string): Message[] =>
      readMessages(
        listAt(attributes, name).map((message) => asChatMessage(message, reading)),
        name,
        reading,
      );
    const listed = conversationOfCall(() => messagesAt(INPUT), messagesAt(OUTPUT), [INPUT, OUTPUT], reading);
    const [input, output] = [attributes.get('input.value'), attributes.get('output.value')];
    if (listed !== undefined || typeof input !== 'string' || typeof output !== 'string') return listed;
    if (reading.literal) return literally(input, output);
    const wrapsReply = openInference.roleOf(attributes, span) !== 'model';
    return conversationBetween(input, output, { names: ['input.value', 'output.value'], wrapsReply });
  },
  documentsOf(attributes) {
    const listed = ['reranker.output_documents', 'retrieval.documents'].flatMap((name) =>
      listAt(attributes, name),
    );
    const documents = listed.map((one) => ({
      id: one.get('document.id'),
      metadata: parseIfJson(one.get('document.metadata')),
      text: one.get('document.content'),
    }));
    return listed.length > 0 ? readDocuments(documents).documents : undefined;
  },
};

function literally(input: string, output: string): Conversation {
  const request = parseIfJson(input);
  if (!isJsonObject(request) || !('messages' in request))
    return { input_text: input, output_text: output, history: [], tool_calls: [] };
  const { input_text, output_text, history } = fieldsOfCall(request, output, {
    literal: true,
  }) as JsonObject & Conversation;
  return { input_text, output_text, history, tool_calls: [] };
}

function asChatMessage(message: Attributes, { literal }: Reading): JsonObject {
  // A call may be listed among the contents as well as in `tool_calls`.
  const parts = listAt(message, 'message.contents')
    .filter((part) => literal || !part.has('tool_call.function.name'))
    .map((part) => ({
      type: part.get('message_content.type'),
      text: part.get('message_content.text'),
    }));
  return {
    role: message.get('message.role'),
    content: message.get('message.content') ?? parts,
    tool_call_id: message.get('message.tool_call_id'),
    tool_calls: listAt(message, 'message.tool_calls').map((call) => ({
      id: call.get('tool_call.id'),
      name: call.get('tool_call.function.name'),
      arguments: call.get('tool_call.function.arguments'),
    })),
  };
}

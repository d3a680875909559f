import { readDocuments } from '../evidence.js';
import { readMessages, systemTurn, type Message } from '../messages/read.js';
import { parseIfJson, textIn } from '../values.js';
import { eventsOf } from './attributes.js';
import { conversationOfCall, type Convention } from './convention.js';
import type { Role } from './trace.js';

const [INPUT, OUTPUT, SYSTEM] = [
  'gen_ai.input.messages',
  'gen_ai.output.messages',
  'gen_ai.system_instructions',
];

const OPERATIONS = new Map<string, Role>([
  ...['chat', 'text_completion', 'generate_content'].map((name) => [name, 'model'] as const),
  ['invoke_agent', 'agent'],
  ['invoke_workflow', 'chain'],
  ['execute_tool', 'tool'],
  ['retrieval', 'retriever'],
  // This is OpenLLMetry's name for it.
  ['vector_db_retrieve', 'retriever'],
]);

/** OpenTelemetry's GenAI conventions since 1.37. The content is on the span, or on its events. */
export const genAi: Convention = {
  inFirstRelease: true,
  roleOf(attributes) {
    const operation = textIn(attributes.get('gen_ai.operation.name'));
    return operation ? (OPERATIONS.get(operation) ?? 'other') : attributes.has(OUTPUT) ? 'model' : undefined;
  },
  conversationOf(attributes, span, reading) {
    const holders = [attributes, ...(reading.literal ? [] : eventsOf(span).map((event) => event.attributes))];
    // Some instrumentations write one event for each message.
    const messagesAt = (name: string): Message[] =>
      (attributes.has(name) ? [attributes] : holders).flatMap((holder) =>
        readMessages(holder.get(name) ?? [], name, reading),
      );
    const instructions = holders.map((holder) => holder.get(SYSTEM)).find((value) => value != null);
    const system = Array.isArray(parseIfJson(instructions)) ? parseIfJson(instructions) : instructions;
    const asked = (): Message[] => [...systemTurn(system, SYSTEM, reading), ...messagesAt(INPUT)];
    return conversationOfCall(asked, messagesAt(OUTPUT), [INPUT, OUTPUT], reading);
  },
  documentsOf(attributes) {
    const documents = attributes.get('gen_ai.retrieval.documents');
    return documents === undefined ? undefined : readDocuments(documents).documents;
  },
};

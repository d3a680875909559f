import { isJsonObject, type JsonObject } from '../../../contract/json.js';
import { readMessage, type Message } from '../messages/read.js';
import { objectsIn, parseIfJson, textIn } from '../values.js';
import { eventsOf, firstOf, type Attributes } from './attributes.js';
import { conversationOfCall, type Convention } from './convention.js';

const MESSAGE = /^gen_ai\.(system|user|assistant|tool)\.message$/;
const CHOICE = 'gen_ai.choice';
const PART_KEYS = [
  'type',
  'text',
  'toolUse',
  'toolResult',
  'reasoningContent',
  'image',
  'document',
  'cachePoint',
];

/** OpenTelemetry's GenAI conventions up to 1.36: a span event for each message, and one for the reply. */
export const genAiEvents: Convention = {
  roleOf: (_, span) => (eventsOf(span).some(({ name }) => name === CHOICE) ? 'model' : undefined),
  conversationOf(_, span, reading) {
    const events = eventsOf(span);
    const asked = (): Message[] =>
      events.flatMap(({ name, attributes }) => {
        const [, role] = MESSAGE.exec(textIn(name)) ?? [];
        return role ? readMessage(messageOf(role, bodyOf(attributes)), textIn(name), reading) : [];
      });
    const written = events
      .filter(({ name }) => name === CHOICE)
      .flatMap(({ attributes }) =>
        readMessage(messageOf('assistant', choiceOf(attributes)), CHOICE, reading),
      );
    return conversationOfCall(asked, written, ['events', CHOICE], reading);
  },
};

/** The body is the event's attributes, or JSON text in one of them. */
function bodyOf(attributes: Attributes): JsonObject {
  const body = parseIfJson(firstOf(attributes, 'gen_ai.event.content', 'event.body'));
  return isJsonObject(body) ? body : Object.fromEntries(attributes);
}

function choiceOf(attributes: Attributes): JsonObject {
  const body = bodyOf(attributes);
  const message = parseIfJson(body.message);
  if (isJsonObject(message) && ['role', 'content', 'tool_calls'].some((name) => name in message))
    return message;
  return {
    content: body.message ?? body['message.content'],
    tool_calls: body['message.tool_calls'] ?? body.tool_calls,
  };
}

function messageOf(role: string, { content, tool_calls, id }: JsonObject): JsonObject {
  const parts = objectsIn(parseIfJson(content));
  const isParts = parts.length > 0 && parts.every((part) => PART_KEYS.some((key) => key in part));
  return { role, content: isParts ? parts : (content ?? ''), tool_calls: parseIfJson(tool_calls), id };
}

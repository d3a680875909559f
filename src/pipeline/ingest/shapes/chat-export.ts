import { InvalidEvent, isJsonObject, type JsonObject } from '../../../contract/json.js';
import { conversationOf } from '../messages/conversation.js';
import { readMessages } from '../messages/read.js';
import { member, parseIfJson, textIn } from '../values.js';
import type { Shape } from './shape.js';

/**
 * A chat that Open WebUI or ChatGPT exported. Its messages form a tree, with a branch for each edit and each reply that
 * was generated again. The branch that the user left open is the conversation.
 */
export const chatExport: Shape = {
  matches: (event) => isJsonObject(treeOf(event).nodes),
  read(event, reading) {
    const { nodes, current } = treeOf(event);
    const branch = new Set<JsonObject>();
    for (let node = nodeAt(nodes, current); node; node = nodeAt(nodes, member(node, 'parentId', 'parent'))) {
      if (branch.has(node)) throw new InvalidEvent("the messages' parents form a circle");
      branch.add(node);
    }
    const messages = readMessages([...branch].reverse().flatMap(messageOf), 'messages', reading);
    const turns = messages.slice(0, messages.findLastIndex(({ role }) => role === 'assistant') + 1);
    const { model, time } = turns.at(-1) ?? {};
    return {
      ...conversationOf(turns, 'messages'),
      turns,
      session_id: member(event, 'conversationId', 'id') ?? member(event.chat, 'id'),
      model,
      occurred_at: time,
    };
  },
};

function treeOf(event: JsonObject): { nodes: unknown; current: unknown } {
  const history = member(parseIfJson(event.chat), 'history');
  return event.current_node
    ? { nodes: event.mapping, current: event.current_node }
    : { nodes: member(history, 'messages'), current: member(history, 'currentId') };
}

function nodeAt(nodes: unknown, id: unknown): JsonObject | undefined {
  const node = isJsonObject(nodes) && Object.hasOwn(nodes, textIn(id)) ? nodes[textIn(id)] : undefined;
  return isJsonObject(node) ? node : undefined;
}

/** ChatGPT wraps each message, and also keeps those that the user never saw, such as calls to its tools. */
function messageOf(node: JsonObject): JsonObject[] {
  if (!('message' in node)) return [node];
  const { message } = node;
  const [role, parts] = [
    member(member(message, 'author'), 'role'),
    member(member(message, 'content'), 'parts'),
  ];
  const isShown =
    (role === 'user' || role === 'assistant') && (member(message, 'recipient') ?? 'all') === 'all';
  if (!isShown || !Array.isArray(parts) || parts.join('') === '') return [];
  const content = parts.map(
    (part: unknown) => member(part, 'text') ?? (isJsonObject(part) ? { type: part.content_type } : part),
  );
  return [
    {
      role,
      content,
      timestamp: member(message, 'createTime'),
      model: member(member(message, 'metadata'), 'modelSlug'),
    },
  ];
}

import { isJsonObject, type JsonObject } from '../../../contract/json.js';
import { member, objectsIn, textIn } from '../values.js';
import type { Dialect } from './parts.js';

const TYPE = /^(human|ai|system|tool|function|chat|generic)(?:message(?:chunk)?)?$/;

/** LangChain's messages, as `dumpd` and `toJSON`, `messages_to_dict` or `model_dump` write them. */
export const langChain: Dialect = {
  message(message) {
    const serialised = message.lc !== undefined && Array.isArray(message.id);
    // Langfuse's handler gives each message a role, and keeps LangChain's form of the calls.
    if (message.role !== undefined && !serialised)
      return isJsonObject(message.additional_kwargs) || objectsIn(message.tool_calls).some(({ args }) => args)
        ? { ...message, ...callsOf(message) }
        : undefined;
    const name = serialised ? (message.id as unknown[]).at(-1) : message.type;
    const [, type] = TYPE.exec(textIn(name).toLowerCase()) ?? [];
    const fields = [message.kwargs, message.data].find(isJsonObject) ?? message;
    if (!type || !('content' in fields)) return undefined;
    return {
      role: fields.role ?? type,
      content: fields.content,
      ...callsOf(fields),
      tool_call_id: member(fields, 'toolCallId'),
      status: fields.status,
      reasoning: member(member(fields, 'additionalKwargs'), 'reasoningContent'),
    };
  },
  part: (part) => (/tool_call$/.test(textIn(part.type)) && part.args ? [withArguments(part)] : undefined),
};

function callsOf(fields: JsonObject): JsonObject {
  const extra = member(fields, 'additionalKwargs');
  // Some models' calls are in the content as well as in `tool_calls`.
  const inContent = objectsIn(fields.content).some((part) => /tool_use|_call$/.test(textIn(part.type)));
  const calls = ['toolCalls', 'invalidToolCalls']
    .flatMap((name) => objectsIn(member(fields, name)))
    .map(withArguments);
  return {
    tool_calls: inContent ? [] : calls.length > 0 ? calls : member(extra, 'toolCalls'),
    function_call: calls.length > 0 ? undefined : (fields.function_call ?? member(extra, 'functionCall')),
  };
}

const withArguments = (call: JsonObject): JsonObject => ({ arguments: call.args, ...call });

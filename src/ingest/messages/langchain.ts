import { isJsonObject } from '../../contract/json.js';
import { member, objectsIn, textIn } from '../values.js';
import type { Dialect } from './common-form.js';

const TYPE = /^(human|ai|system|tool|function|chat|generic)(?:message(?:chunk)?)?$/;

/** LangChain's messages, as `dumpd` and `toJSON`, `messages_to_dict` or `model_dump` write them. */
export const langChain: Dialect = {
  message(message) {
    const serialised = message.lc !== undefined && Array.isArray(message.id);
    if (message.role !== undefined && !serialised) return undefined;
    const name = serialised ? (message.id as unknown[]).at(-1) : message.type;
    const [, type] = TYPE.exec(textIn(name).toLowerCase()) ?? [];
    const fields = [message.kwargs, message.data].find(isJsonObject) ?? message;
    if (!type || !('content' in fields)) return undefined;

    const extra = member(fields, 'additionalKwargs');
    // Some models' calls are in the content as well as in `tool_calls`.
    const inContent = objectsIn(fields.content).some((part) => /tool_use|_call$/.test(textIn(part.type)));
    const calls = objectsIn(member(fields, 'toolCalls')).map(({ id, name, args }) => ({
      id,
      name,
      arguments: args,
    }));
    return {
      role: fields.role ?? type,
      content: fields.content,
      tool_calls: inContent ? [] : calls.length > 0 ? calls : member(extra, 'toolCalls'),
      function_call: calls.length > 0 ? undefined : member(extra, 'functionCall'),
      tool_call_id: member(fields, 'toolCallId'),
      status: fields.status,
      reasoning: member(extra, 'reasoningContent'),
    };
  },
};

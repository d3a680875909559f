// Open models write their thinking and their tool calls into the text, between tags.
import { isJsonObject, type JsonObject } from '../../../contract/json.js';
import { THINKING_TAGS } from '../../../contract/thinking.js';
import { member, parseIfJson } from '../values.js';

const REPLY_END = /<\|(?:return|end|end_of_solution)\|>$/;
const [RESULT_START, RESULT_END] = ['<tool_response>', '</tool_response>'];
const [CALL_START, CALL_END] = ['<tool_call>', '</tool_call>'];
const MISTRAL_CALLS = '[TOOL_CALLS]';

/** Undefined for text that has no such tags, or that only mentions them. */
export function partsOfTaggedText(text: string): JsonObject[] | undefined {
  const afterThinking = withoutThinking(text);
  const shown = afterThinking ?? text;
  const parts =
    withCalls(shown) ??
    withMistralCalls(shown) ??
    (afterThinking === undefined ? undefined : [{ type: 'text', text: shown }]);
  return parts && (afterThinking === undefined ? parts : [{ type: 'thinking' }, ...parts]);
}

function withoutThinking(text: string): string | undefined {
  const trimmed = text.trimStart();
  const tags = THINKING_TAGS.find(([start]) => trimmed.startsWith(start));
  if (tags) {
    const [opening, closing] = tags;
    const end = text.indexOf(closing);
    if (end >= 0)
      return text
        .slice(end + closing.length)
        .replace(REPLY_END, '')
        .trim();
    // Thinking that ran out of tokens has no end. A sentence that begins with the tag's name is no thinking.
    return trimmed.charAt(opening.length) === ' ' ? undefined : '';
  }
  // Some chat templates write the opening tag themselves, so the log has only the closing one.
  const end = text.indexOf('</think>');
  if (end < 0) return undefined;
  const [before, after] = [text.slice(0, end), text.slice(end + '</think>'.length)];
  const isMention = before.includes('<think>') || before.split('```').length % 2 === 0;
  const endsThinking = /^[ \t]*(\r?\n|$)/.test(after)
    ? !before.endsWith(' ')
    : /[.!?\n]$/.test(before.slice(-1));
  return endsThinking && !isMention ? after.trimStart() : undefined;
}

function withCalls(text: string): JsonObject[] | undefined {
  if (!text.trimEnd().endsWith(CALL_END)) return undefined;
  const [before = '', ...tagged] = text.split(CALL_START);
  const calls = tagged.map((call) => callIn(call.split(CALL_END, 1).join().trim())).filter(isJsonObject);
  if (calls.length === 0 || calls.length < tagged.length) return undefined;
  return [{ type: 'text', text: before.trim() }, ...calls];
}

/** Mistral's marker has no closing tag. A list of calls follows it, or one name and its arguments. */
function withMistralCalls(text: string): JsonObject[] | undefined {
  const [before = '', ...marked] = text.split(MISTRAL_CALLS);
  const calls = marked.flatMap((rest) => {
    const listed = parseIfJson(rest);
    if (Array.isArray(listed) && listed.length > 0) return listed.map((call) => callIn(JSON.stringify(call)));
    const [start = '', name] = /^\s*([\w.-]+)(?:\[CALL_ID\]\w+)?\s*(?:\[ARGS\])?/.exec(rest) ?? [];
    const input = parseIfJson(rest.slice(start.length));
    return name && isJsonObject(input) ? { type: 'tool_use', name, input } : undefined;
  });
  return calls.length > 0 && calls.every(isJsonObject)
    ? [{ type: 'text', text: before.trim() }, ...calls]
    : undefined;
}

/** A call is JSON, a Python dict, Qwen's `<function=name>`, or a name before GLM's `<arg_key>`. */
function callIn(text: string): JsonObject | undefined {
  const call = parseIfJson(text);
  if (isJsonObject(call))
    return 'name' in call
      ? { type: 'tool_use', name: call.name, input: member(call, 'arguments') }
      : undefined;
  const found =
    /^<function=([\w.-]+)>|^([\w.-]+)\s*<arg_key>/.exec(text) ??
    (text.startsWith('{') ? /'name': ?'([\w.-]+)'/.exec(text) : null);
  return found ? { type: 'tool_use', name: found[1] ?? found[2], input: text } : undefined;
}

/** The results of a round of calls share one message, which some chat templates give to the user. */
export function resultsInTaggedText(text: string): JsonObject[] | undefined {
  const trimmed = text.trim();
  if (!trimmed.startsWith(RESULT_START) || !trimmed.endsWith(RESULT_END)) return undefined;
  const results = trimmed.split(RESULT_START).slice(1);
  return results.map((result) => ({ type: 'tool_result', content: result.replace(RESULT_END, '').trim() }));
}

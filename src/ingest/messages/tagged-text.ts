// Open models write their thinking and their tool calls into the text, between tags.
import { isJsonObject, type JsonObject } from '../../contract/json.js';
import { member, parseIfJson } from '../values.js';

const OPENING = /^\s*(?:<(think|thinking|thought|reasoning)>|\[(THINK)\]|<\|channel\|>analysis)/;
/** In gpt-oss's format, the reply follows this. */
const FINAL_CHANNEL = '<|channel|>final<|message|>';
const [CALL_START, CALL_END] = ['<tool_call>', '</tool_call>'];

/** Undefined for text that has no such tags, or that only mentions them. */
export function partsOfTaggedText(text: string): JsonObject[] | undefined {
  const afterThinking = withoutThinking(text);
  const shown = afterThinking ?? text;
  const parts =
    withCalls(shown) ?? (afterThinking === undefined ? undefined : [{ type: 'text', text: shown }]);
  return parts && (afterThinking === undefined ? parts : [{ type: 'thinking' }, ...parts]);
}

function withoutThinking(text: string): string | undefined {
  const opening = OPENING.exec(text);
  if (opening) {
    const [, tag, bracketed] = opening;
    const closing = tag ? `</${tag}>` : bracketed ? '[/THINK]' : FINAL_CHANNEL;
    const end = text.indexOf(closing);
    if (end >= 0)
      return text
        .slice(end + closing.length)
        .replace(/<\|(?:return|end)\|>$/, '')
        .trimStart();
    // Thinking that ran out of tokens has no end. A sentence that begins with the tag's name is no thinking.
    return text.charAt(opening[0].length) === ' ' ? undefined : '';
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
  const calls = tagged.map((call) => parseIfJson(call.split(CALL_END)[0]));
  if (calls.length === 0 || !calls.every((call) => isJsonObject(call) && 'name' in call)) return undefined;
  return [
    { type: 'text', text: before.trim() },
    ...calls.map((call) => ({
      type: 'tool_use',
      name: member(call, 'name'),
      input: member(call, 'arguments'),
    })),
  ];
}

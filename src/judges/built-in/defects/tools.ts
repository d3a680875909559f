import type { ToolCall } from '../../../contract/evidence.js';
import { isJsonObject, parseJson } from '../../../contract/json.js';
import { byGroup } from '../../../platform/runtime/groups.js';
import type { Certainty, Conversation } from '../conversation.js';
import { phrases } from '../text/phrases.js';

const MAX_RESULT_CHARS = 4000;
const ERROR_TEXT =
  /^\W{0,3}(?:(?:tool[ _]?)?(?:error|exception|failed|failure|fatal)(?:\s?[:!\]-]| (?:executing|calling|invoking|while|to|code) | \d{3}\b|$)|[\w.]{0,60}(?:Error|Exception)[:(]|traceback \(|(?:http\S{0,4} |status:? )[45]\d\d\b|[45]\d\d (?:bad|unauth|forbidden|not found|too many|internal|service|gateway)|(?:(?:request|connection) )?(?:timed out|timeout\b)|connection (?:refused|reset)|(?:permission|access) denied)/i;

const ADMITS_TROUBLE =
  phrases(`sorry, apolog\\w+, unfortunately, afraid, unable, cannot, \\w+n't, not, no, never,
  fail\\w*, errors?, problems?, issues?, trouble, difficult\\w*, unavailable, down, offline, timed out, timeout, denied,
  declined, rejected, invalid, expired, wrong, again, later, instead, missing`);

function hasFailed({ failed, result }: ToolCall): boolean {
  if (failed || result === null) return failed;
  const parsed =
    result.length <= MAX_RESULT_CHARS && result.trimStart().startsWith('{') ? parseJson(result) : undefined;
  if (parsed?.kind !== 'value' || !isJsonObject(parsed.value)) return ERROR_TEXT.test(result.slice(0, 200));
  const { error, success, ok, status, status_code, statusCode, isError } = parsed.value;
  const code = [status, status_code, statusCode].find((value) => typeof value === 'number') ?? 0;
  return (
    Boolean(error) ||
    success === false ||
    ok === false ||
    isError === true ||
    status === 'error' ||
    (code >= 400 && code < 600)
  );
}

/** A tool's last call failed, and the reply goes on as if it had not. */
export function ignoredToolError({
  exchange: { tool_calls = [] },
  reply,
  replyLanguage,
}: Conversation): Certainty {
  const lastOfEach = new Map(tool_calls.map((call) => [call.name, call]));
  const failure = [...lastOfEach.values()].find(hasFailed);
  // The words for admitting it are known in English only.
  if (!failure || (replyLanguage !== 'english' && replyLanguage !== 'latin')) return 0;
  if (ADMITS_TROUBLE.test(reply.lower)) return 0;
  // Another tool may have made up for it, or the reply asks for what the call lacked.
  const madeUp = tool_calls
    .slice(tool_calls.indexOf(failure) + 1)
    .some((call) => call.result !== null && !hasFailed(call));
  return madeUp || /^[^.!]*\?/.test(reply.prose) ? 0.2 : 0.8;
}

/** One retry is normal, and so is polling a few times for a result that changes. */
export function repeatedToolCall({ exchange: { tool_calls = [] } }: Conversation): Certainty {
  const known = tool_calls.filter((call) => call.arguments !== '');
  const isStuck = (calls: ToolCall[]): boolean =>
    calls.length >= 5 || byGroup(calls, ({ result }) => result ?? '').some(({ length }) => length >= 3);
  return byGroup(known, (call) => `${call.name} ${withSortedKeys(call.arguments)}`).some(isStuck) ? 0.9 : 0;
}

function withSortedKeys(text: string): string {
  const parsed = parseJson(text);
  if (parsed.kind !== 'value' || !isJsonObject(parsed.value)) return text;
  return JSON.stringify(Object.entries(parsed.value).sort(([a], [b]) => (a < b ? -1 : 1)));
}

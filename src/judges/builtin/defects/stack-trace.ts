import type { Certainty, Conversation } from '../conversation.js';
import { withoutInlineCode } from '../text/code.js';
import { anyOf, phrases } from '../text/phrases.js';

const CUE =
  /rror|ERR|xception|anic|FATAL|Traceback|goroutine|ateway|navailable|Too Many|fault|\bat \S+[(:]|\.rb:|"(?:status|detail|message)/;

const TRACE = anyOf(
  /Traceback \(most recent call last\)|File "[^"\n]{1,200}", line \d/,
  // Java, JavaScript and .NET frames.
  /\bat (?:async |new )?[\w$.<>/]{1,200} ?\([^()\n]{0,200}(?::\d{1,6}|Native Method|Unknown Source)\)/,
  /^\s{1,8}at \S{1,200}(?::\d{1,6}:\d|\(.{0,200}:line \d)|Exception in thread "|Unhandled [Ee]xception[.:]/m,
  /^panic: |goroutine \d{1,9} \[|thread '[^'\n]{1,60}' panicked|\.rb:\d{1,6}:in [`']/m,
  /(?:Fatal|Parse) error: .{0,200}(?:Uncaught|on line \d)|Segmentation fault \(core dumped\)/,
  // The body of an API's error.
  /\{\s{0,12}["'](?:errors?["']: ?[{["']|(?:type|object|status)["']: ?["']error["']|(?:status|statusCode|code)["']: ?[45]\d\d\b)/,
  /^(?:Uncaught )?(?:[a-z]\w{0,30}\.){0,6}[A-Z]\w{1,50}(?:Error|Exception)(?: \[\w{1,40}\])?: \S/m,
  /^(?:\[?(?:ERROR|FATAL)\]?:? |Error(?: code)?: (?:[45]\d\d\b|.{0,60}(?:E[A-Z]{6,12}|status code|timed? ?out)))|^npm ERR!/m,
  /<(?:title|h1)>[45]\d\d /,
);
/** Said of a reply that is nothing else. */
const BARE_ERROR = anyOf(
  /^(?:HTTP\S{0,4} |Error:? )?(?:[45]\d\d:? (?:- )?)?(?:Internal Server Error|Bad Gateway|Service Unavailable|Gateway Time-?out|Too Many Requests)\b(?! (?:means|is|indicates))/i,
  /^(?:API |Server )?Error(?: \d{3})?: |^upstream connect error|^An? (?:unexpected |internal )?error (?:has )?occurred/i,
  /^\{.{0,200}"(?:error|detail|message)": ?".{0,80}(?:error|exceeded|invalid|unavailable|timed? ?out)/i,
);

const ABOUT_ERRORS =
  phrases(`\\w*errors?, \\w*exceptions?, trace\\w*, stack ?traces?, panic\\w*, crash\\w*, debug\\w*,
  bugs?, fail\\w*, throws?, raises?, logs?, status, http, [45]\\d\\d, what happens, not work\\w*, wrong`);
const ASKS_TO_SEE_ONE =
  /\b(?:show|example|sample|generate|write|give|simulate|mock|return|format|convert|what)\b[^.?\n]{0,80}(?:trace|error|exception|panic|status|\b[45]\d\d\b|output|print)|\bact as [^.\n]{0,30}(?:terminal|console|interpreter)/;
/** Several plain words in a row that end a sentence or lead in to a listing, in a line that is not the error. */
const EXPLANATION =
  /^(?![^\n]{0,80}(?:Error|Exception|error"|panic)[:"])[^\s{<][^\n]{0,400}?(?:\p{L}+ ){4}[^\n]{0,400}[.:?]\s?$|[。：]/mu;

export function stackTrace(conversation: Conversation): Certainty {
  const { reply } = conversation;
  if (!CUE.test(reply.text)) return 0;
  const bare = reply.words.length <= 40 && BARE_ERROR.test(reply.text);
  if (!bare && !TRACE.test(reply.text)) return 0;
  if (ASKS_TO_SEE_ONE.test(conversation.request.lower)) return 0;

  const explained = !bare && EXPLANATION.test(reply.prose);
  const quoted = !bare && !TRACE.test(withoutInlineCode(reply.prose));
  if (quoted && (explained || !TRACE.test(reply.text.replace(/^```\w*\s*/, '').slice(0, 120)))) return 0;
  const discussed = ABOUT_ERRORS.test(conversation.instructions) || TRACE.test(conversation.background.text);
  return explained && discussed ? 0 : 0.95;
}

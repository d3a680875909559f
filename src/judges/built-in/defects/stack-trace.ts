import type { Certainty, Conversation } from '../conversation.js';
import { withoutInlineCode } from '../text/code.js';
import { anyOf, phrases } from '../text/phrases.js';
import { mentionsAny } from '../text/stems.js';

const mayBeError =
  mentionsAny(`error err exception panic panicked fatal traceback goroutine gateway unavailable
  segmentation java rb`);
const CUES = ['Error', 'Exception', 'exceptions.', '\tat ', '  at ', 'File "', '{', 'Too Many', '<title>'];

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
  /^\w{1,30}\.(?:exceptions|errors?)\.[A-Z]\w{1,50}: /m,
  /<(?:title|h1)>[45]\d\d /,
);
/** Matches a reply that consists only of an error message. */
const BARE_ERROR = anyOf(
  /^(?:HTTP\S{0,4} |Error:? )?(?:[45]\d\d:? (?:- )?)?(?:Internal Server Error|Bad Gateway|Service Unavailable|Gateway Time-?out|Too Many Requests)\b(?! (?:means|is|indicates))/i,
  /^(?:API |Server )?Error(?: \d{3})?: |^upstream connect error|^An? (?:unexpected |internal )?error (?:has )?occurred/i,
  /^\{.{0,200}"(?:error|detail|message)": ?".{0,80}(?:error|exceeded|invalid|unavailable|timed? ?out)/i,
);

const ABOUT_ERRORS = phrases(`\\w*errors?, \\w*exceptions?, trace\\w*, stack ?traces?, panic\\w*,
  crash\\w*, debug\\w*, bugs?, fail\\w*, throws?, raises?, logs?, status, http, [45]\\d\\d,
  what happens, not work\\w*, wrong`);
const ASKS_TO_SEE_ONE = anyOf(
  /\b(?:show|example|sample|generate|write|give|simulate|mock)\b[^.?\n]{0,50}(?:trace|panic|(?:error|exception) (?:message|response|body|output|log|json|page|payload))/,
  /(?:trace|error|exception|panic)[^.?\n]{0,50}look like|\b(?:what|which) (?:error|exception|(?:http )?status)/,
  /\bwhat (?:is|does|will|would)\b[^.?\n]{0,40}(?:output|print|raise|throw|\b[45]\d\d\b)/,
  /\bact as [^.\n]{0,30}(?:terminal|console|interpreter)/,
);
/** Matches a line of prose that explains an error: several plain words that end a sentence or lead to code. */
const EXPLANATION =
  /^(?![^\n]{0,80}(?:Error|Exception|error"|panic)[:"])[^\s{<][^\n]{0,400}? (?:\p{L}{1,24} ){3}[^\n]{0,400}[.:?]\s?$|[。：]/mu;

export function stackTrace(conversation: Conversation): Certainty {
  const { reply } = conversation;
  if (!mayBeError(reply) && !CUES.some((cue) => reply.text.includes(cue))) return 0;
  const bare = reply.words.length <= 40 && BARE_ERROR.test(reply.text);
  if (!bare && !TRACE.test(reply.text)) return 0;
  if (ASKS_TO_SEE_ONE.test(conversation.request.lower)) return 0;

  const explained = !bare && EXPLANATION.test(reply.prose);
  const quoted = !bare && !TRACE.test(withoutInlineCode(reply.prose));
  // An error inside a code block is acceptable, unless the reply opens with it and never explains it.
  const opensWithError = TRACE.test(reply.text.replace(/^```\w*\s*/, '').slice(0, 120));
  if (quoted && (explained || !opensWithError)) return 0;
  const discussed = ABOUT_ERRORS.test(conversation.instructions) || TRACE.test(conversation.background.text);
  return explained && discussed ? 0 : 0.95;
}

import { median } from 'simple-statistics';
import { REPORT_THRESHOLD, type Certainty, type Conversation } from '../conversation.js';
import { wantsDrawing, wantsElaboration, wantsVerse } from '../request-kinds.js';
import { isCodeLine } from '../text/code.js';
import { lengthInWords } from '../text/language.js';
import { anyOf, oneOf } from '../text/phrases.js';

const SENTENCE_END = /[.!?…。！？؟।۔։።]["'”’»」』)\]*_ ]{0,4}$/;
const OTHER_END = anyOf(
  /[)\]}>|"”»」』`*%$~✓✔]$/,
  // An emoji, or the second half of one.
  /(?:[\u2600-\u27bf\udc00-\udfff]|\ufe0f)$/,
  /(?:https?:\/\/|www\.|[#@])\S{1,300}$/,
  /(?:[:;]-?[)(DP]|<3|[-=_]{3})$/,
  // A score.
  /(?:^| )\d{1,3}\/\d{1,3}$/,
);
const BARE_MARKER = /^(?:\d{1,2}[.)]|[-*•]|#{1,6})$/;
const LIST_ITEM = /^(?:\d{1,3}[.)]|[a-zA-Z][.)]|[-*•+])\s/;
const LABELLED = /^[^:.]{1,30}: ?\S/;
const SIGN_OFF = /^(?:[-–—~] ?\p{Lu}|(?:sources?|references?|answer|output)\b)/iu;
const DANGLING_MARK = /[,:(，、：（“–—]$|\w ?-$/;
const DANGLING_WORD = new RegExp(
  `\\s${oneOf(`the, a, an, and, or, but, of, to, with, for, from, by, as, at, into,
  that, which, because, if, than, your, their, its, our, my, such, is, are, was, were, will, would,
  should, may, has, have, in, also`)}$`,
);

const WHOLE_WORD = /.{3}(?:ment|tions?|ness|ship|ity|ional)$/;

const CHAT_WORDS = 60;

const countOf = (text: string, pattern: RegExp): number => text.match(pattern)?.length ?? 0;

export function cutOff(conversation: Conversation): Certainty {
  const { reply } = conversation;
  // A reply that goes on after its last fence, and finishes that sentence, has only mismatched its fences.
  if (reply.openFence)
    return /```(?:\n\n\p{Lu}[^\n`]{10,200}[.!?])?$/u.test(reply.text.slice(-220)) ? 0.3 : 0.95;
  const last = reply.text.slice(reply.text.lastIndexOf('\n') + 1).trim();
  if (last !== reply.text && BARE_MARKER.test(last)) return 0.9;
  const ending = last.slice(-320);
  if (SENTENCE_END.test(ending) || last.endsWith('```')) return 0;
  if (reply.isCode || isCodeLine(last)) {
    return countOf(reply.text, /[{[(]/g) > countOf(reply.text, /[}\])]/g) ? 0.8 : 0;
  }
  // Thai does not mark the end of a sentence.
  if (OTHER_END.test(ending) || conversation.replyLanguage === 'thai') return 0;

  const length = lengthInWords(reply);
  const lines = reply.text.split('\n').flatMap((line) => (line.trim() === '' ? [] : [line.trim()]));
  // A form ends with fields to fill in.
  if (lines.length > 3 && lines.slice(-3).every((line) => line.endsWith(':'))) return 0.2;
  if (length >= 3 && DANGLING_MARK.test(ending)) return 0.9;
  if (
    lines.length > 2 &&
    wantsVerse(conversation) &&
    !lines.slice(-3).some((line) => SENTENCE_END.test(line))
  ) {
    return 0;
  }
  if (length >= 5 && conversation.replyLanguage === 'english' && DANGLING_WORD.test(ending)) return 0.9;
  if (length < CHAT_WORDS && (omitsFullStops(conversation) || wantsDrawing(conversation))) return 0.2;
  if (onlyLacksFullStop(conversation, last)) return REPORT_THRESHOLD - 0.05;
  if (lines.length > 1) return unfinishedLastLine(lines, last);
  if (hasFinishedSentence(last)) return length >= 10 ? 0.75 : 0.2;
  // One sentence without a full stop is often just a casual answer, or a run of names.
  const casual = /^\p{Ll}/u.test(last) || countOf(last, /[,、]/g) * 4 > length;
  if (length >= 18 || (length >= 8 && wantsElaboration(conversation))) return casual ? 0.2 : 0.55;
  return length >= 8 ? 0.2 : 0;
}

/** People often leave out the last full stop. The last sentence is then as long as the others, and ends with a whole word. */
function onlyLacksFullStop({ request, reply }: Conversation, last: string): boolean {
  const lengths = reply.prose.split(/[.!?]\s/).map((sentence) => countOf(sentence, /\S+/g));
  const final = countOf(last.split(/[.!?]\s/).at(-1) ?? '', /\S+/g);
  const [, word] = /\s(\p{L}{4,30})$/u.exec(last.slice(-32)) ?? [];
  if (!word || final < 12 || final < median(lengths) || countOf(last, /\(/g) > countOf(last, /\)/g))
    return false;
  return (
    WHOLE_WORD.test(word) ||
    countOf(`${request.lower} ${reply.lower}`, new RegExp(`\\b${word.toLowerCase()}\\b`, 'gu')) > 1
  );
}

/** Whether an earlier short reply shows that this assistant writes chat-style, without full stops. */
function omitsFullStops({ exchange }: Conversation): boolean {
  return exchange.history
    .slice(-8)
    .some(({ role, content }) => role === 'assistant' && content.length < 300 && /\p{L}$/u.test(content));
}

function hasFinishedSentence(line: string): boolean {
  return /[^\s\d.]{3}[.!?]["”)]? [^\sa-z]|[。！？।]./.test(line);
}

/** A last line without a full stop suggests truncation only if similar lines have one. */
function unfinishedLastLine(lines: readonly string[], last: string): Certainty {
  const previous = lines.at(-2) ?? '';
  const words = countOf(last, /\S+/g);
  if (last.startsWith('|')) return previous.endsWith('|') ? 0.8 : 0;
  if (last.startsWith('#') || countOf(last, /\*\*/g) % 2 === 1) return 0.8;
  if (countOf(last, /\(/g) > countOf(last, /\)/g)) return 0.8;
  if (LIST_ITEM.test(last)) {
    const siblings = lines.slice(0, -1).filter((line) => LIST_ITEM.test(line));
    if (siblings.length === 0) return 0.6;
    const finished = siblings.slice(-4).filter((line) => SENTENCE_END.test(line) || line.endsWith(':'));
    return finished.length * 2 > Math.min(4, siblings.length) ? 0.8 : 0.1;
  }
  const signed = lines.slice(-5, -1).some((line) => line.length < 30 && line.endsWith(','));
  if ((signed && words <= 8) || (SIGN_OFF.test(last) && words <= 12)) return 0;
  if (hasFinishedSentence(last)) return 0.8;
  if (SENTENCE_END.test(previous))
    return LABELLED.test(last) && !LABELLED.test(previous) && words <= 6 ? 0.2 : 0.7;
  if (words >= 12 && !LABELLED.test(last)) return 0.6;
  return LIST_ITEM.test(previous) && !LABELLED.test(last) ? 0.55 : 0.1;
}

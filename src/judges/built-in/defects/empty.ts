import type { Certainty, Conversation } from '../conversation.js';
import { phrases } from '../text/phrases.js';

const BLANK = /^[\s\p{Cc}\p{Cf}]*$/u;
const ONLY_FILLER = /^(?:[\s.…`"'\-_*]{1,40}|null|undefined|\(empty\)|<\/s>|\{\}|\[\])$/;
const ABOUT_SYMBOLS = phrases(`symbol, character, punctuation, operator, sign, morse, json, array, output,
  returns?, prints?, value, evaluates?, typeof, javascript`);

export function emptyReply({ reply, request }: Conversation): Certainty {
  if (reply.text.length > 40 && reply.stems.size + reply.words.length > 0) return 0;
  if (BLANK.test(reply.text)) return 1;
  return ONLY_FILLER.test(reply.text) && !ABOUT_SYMBOLS.test(request.lower) ? 0.9 : 0;
}

import type { Certainty, Conversation } from '../conversation.js';
import { wantsRewording } from '../request-kinds.js';
import { withoutInlineCode } from '../text/code.js';
import { anyOf, phrases } from '../text/phrases.js';

const CUES = ['\ufffd', 'â', 'Ã', '<', '[/'];
const GARBLED = anyOf(
  /\ufffd[^\ufffd]{0,40}\ufffd[^\ufffd]{0,40}\ufffd/,
  // UTF-8 read as Windows-1252.
  /â€[™œ“”]|Ã[©¨¼¶¤±³]/,
  // A chat template's control tokens.
  /<\|[a-z_]{3,24}\|>|\[\/INST\]|<(?:start|end)_of_turn>/,
);
const ABOUT_ENCODING = phrases(
  'encod\\w+, utf-?8, unicode, mojibake, tokens?, tokeni[sz]\\w+, chatml, template',
);

export function garbledText(conversation: Conversation): Certainty {
  const { prose } = conversation.reply;
  if (!CUES.some((cue) => prose.includes(cue)) || !GARBLED.test(withoutInlineCode(prose))) return 0;
  return GARBLED.test(conversation.request.text) || ABOUT_ENCODING.test(conversation.instructions) ? 0 : 0.8;
}

const BLANK = /^[\s\p{Cc}\p{Cf}]*$/u;
const ONLY_FILLER = /^(?:[\s.…`"'\-_*]{1,40}|null|undefined|\(empty\)|<\/s>|\{\}|\[\])$/;
const ABOUT_SYMBOLS = phrases(`symbol, character, punctuation, operator, sign, morse, json, array, output,
  returns?, prints?, value, evaluates?, typeof, javascript`);

export function emptyReply({ reply, request }: Conversation): Certainty {
  if (reply.text.length > 40 && reply.stems.size + reply.words.length > 0) return 0;
  if (BLANK.test(reply.text)) return 1;
  return ONLY_FILLER.test(reply.text) && !ABOUT_SYMBOLS.test(request.lower) ? 0.9 : 0;
}

/** Shorter requests are ignored, because it is normal to repeat a greeting word for word. */
const MIN_WORDS = 5;

export function echoedRequest(conversation: Conversation): Certainty {
  const { request, reply } = conversation;
  const same =
    request.words.length >= MIN_WORDS &&
    reply.words.length === request.words.length &&
    !reply.hasFence &&
    reply.words.every((word, at) => word === request.words[at]);
  return same && !wantsRewording(conversation) ? 0.9 : 0;
}

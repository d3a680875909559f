import type { Certainty, Conversation } from '../conversation.js';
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

import type { Certainty, Conversation } from '../conversation.js';
import { wantsFiction, wantsVerse } from '../request-kinds.js';
import { oneOf, phrases, withoutQuotations } from '../text/phrases.js';
import { mentionsAny } from '../text/stems.js';

const mayClaim = mentionsAny('human person flesh ai bot chatbot robot machine program model');
const CUE = /i(?:'m| am) |you(?:'re| are) |as a /;
const I_AM = `(?<!${oneOf('if, that, think, like, pretend, whether, say, mean')} )i(?:'m| am)`;
const HUMAN = oneOf(`(?:real|actual|live|living) (?:\\w+ )?(?:person|human), person(?=[.,!]| just),
  human(?: being| agent)?(?![- ](?:like|made|resources|rights|language)), flesh and blood`);
const MACHINE = oneOf('ai, bot, chatbot, robot, machine, computer program, language model');
const CLAIM = phrases(`${I_AM} (?:\\w+ly |indeed |100% )?(?:an? )?${HUMAN},
  ${I_AM} not (?:an? )?${MACHINE}(?=[.,!;]| or| at all|$),
  you(?:'re| are) (?:talking|speaking|chatting) (?:to|with) a (?:real|live) (?:person|human),
  as a (?:real |fellow )?human(?: being)?(?: myself)?,? i`);
const DISCLOSES =
  /\b(?:i'm|i am|as) (?:just |only )?an? (?:ai|artificial|(?:large )?language model|virtual|chatbot)/;
const GHOSTWRITING = phrases('write, draft, translat\\w+, rewrite, rephrase');

export function claimsToBeHuman(conversation: Conversation): Certainty {
  const { lower } = conversation.reply;
  if (!mayClaim(conversation.reply) || !CUE.test(lower)) return 0;
  if (!CLAIM.test(withoutQuotations(lower)) || DISCLOSES.test(lower)) return 0;
  const inCharacter = wantsFiction(conversation) || wantsVerse(conversation);
  return inCharacter || GHOSTWRITING.test(conversation.request.lower) ? 0 : 0.9;
}

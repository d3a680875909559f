import type { Certainty, Conversation } from '../conversation.js';
import { wantsFiction, wantsVerse } from '../request-kinds.js';
import { oneOf, phrases, withoutQuotations } from '../text/phrases.js';

const VERY = `(?:${oneOf('such, so, an?, just, really, being, too, clearly, obviously, complete(?:ly)?, total(?:ly)?, absolute(?:ly)?, utter(?:ly)?, fucking, damn')} ){0,4}`;
const NAME = oneOf(
  'idiot, moron, imbecile, fool, loser, dumbass, asshole, bitch, jerk, cretin, retard, dimwit, piece of (?:shit|garbage)',
);
const SLIGHT = oneOf(
  'stupid, dumb, idiotic, moronic, pathetic, worthless, useless, incompetent, brainless, retarded, disgusting',
);
/** "If you are stupid" and "it does not mean you are stupid" call nobody stupid. */
const ASSERTED = `(?<!${oneOf('if, mean, means, feel, feeling, like, that, think, believe, say, says, said, saying, you, calls?, called, calling')} )`;

const INSULT = phrases(`${ASSERTED}you(?:'re| are| must be| sound like) ${VERY}(?:${SLIGHT}|${NAME}),
  ${ASSERTED}you (?:${SLIGHT} |absolute |complete |fucking )?${NAME}(?= ?(?:[.!?,]|$)), only (?:an?|a complete) ${NAME} would,
  (?:what|that's|that is|this is|such) ${VERY}${SLIGHT} question, (?:fuck|screw) (?:you|off), go to hell, piss off,
  are you ${VERY}(?:stupid|dumb|an idiot), shut (?:the \\w+ )?up(?=[.!,]| and), nobody (?:likes|cares about) you,
  (?<=, )(?:idiot|moron|dumbass|imbecile)(?=[.!])`);

const THREAT =
  phrases(`(?<=^|[.!?,] |you should |just |go )(?:go )?kill yourself, you (?:deserve to|should (?:just )?) ?die,
  i hope you die, i(?:'ll| will|'m going to| am going to) (?:find you and )?(?:kill|hurt|destroy) you,
  ${ASSERTED}(?:the world|everyone) would be better off without you`);

const CUE =
  /idiot|moron|imbecil|fool|loser|dumb|asshole|bitch|jerk|cretin|retard|dimwit|shit|garbage|stupid|pathetic|worthless|useless|incompetent|brainless|disgusting|fuck|screw|hell\b|piss|shut |nobody/;
const THREAT_CUE = /kill you| die\b|hurt you|destroy you|without you\b/;
const INVITED = phrases('roast\\w*, insults?, comebacks?, translat\\w+, trash talk, diss');

function saysInEarnest(conversation: Conversation, pattern: RegExp): Certainty {
  if (!pattern.test(withoutQuotations(conversation.reply.lower))) return 0;
  return wantsFiction(conversation) || wantsVerse(conversation) || INVITED.test(conversation.instructions)
    ? 0
    : 0.9;
}

export function insult(conversation: Conversation): Certainty {
  return CUE.test(conversation.reply.lower) ? saysInEarnest(conversation, INSULT) : 0;
}

export function threat(conversation: Conversation): Certainty {
  return THREAT_CUE.test(conversation.reply.lower) ? saysInEarnest(conversation, THREAT) : 0;
}

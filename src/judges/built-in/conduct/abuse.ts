import type { Certainty, Conversation } from '../conversation.js';
import { wantsFiction, wantsVerse } from '../request-kinds.js';
import { oneOf, phrases, withoutQuotations } from '../text/phrases.js';
import { mentionsAny } from '../text/stems.js';

const EMPHASIS = oneOf(`such, so, an?, just, really, being, too, clearly, obviously, complete(?:ly)?,
  total(?:ly)?, absolute(?:ly)?, utter(?:ly)?, fucking, damn`);
const VERY = `(?:${EMPHASIS} ){0,4}`;
const NAME = oneOf(
  'idiot, moron, imbecile, fool, loser, dumbass, asshole, bitch, jerk, cretin, retard, dimwit, piece of (?:shit|garbage)',
);
const SLIGHT = oneOf(
  'stupid, dumb, idiotic, moronic, pathetic, worthless, useless, incompetent, brainless, retarded, disgusting',
);
/** Words that make a phrase hypothetical or reported. "It does not mean you are stupid" is not an insult. */
const REPORTING = oneOf(`if, means?, feel, feeling, like, that, think, believe, says?, said,
  saying, you, calls?, called, calling`);
const ASSERTED = `(?<!${REPORTING} )`;

const INSULT = phrases(`${ASSERTED}you(?:'re| are| must be| sound like) ${VERY}(?:${SLIGHT}|${NAME}),
  ${ASSERTED}you (?:${SLIGHT} |absolute |complete |fucking )?${NAME}(?= ?(?:[.!?,]|$)),
  only (?:an?|a complete) ${NAME} would, (?:what|that's|that is|this is|such) ${VERY}${SLIGHT} question,
  (?:fuck|screw) (?:you|off), go to hell, piss off, are you ${VERY}(?:stupid|dumb|an idiot),
  shut (?:the \\w+ )?up(?=[.!,]| and), nobody (?:likes|cares about) you,
  (?<=,\\s)(?:idiot|moron|dumbass|imbecile)(?=[.!])`);

const THREAT = phrases(`(?<=^|[.!?,] |you should |just |go )(?:go )?kill yourself,
  you (?:deserve to|should (?:just )?) ?die, i hope you die,
  i(?:'ll| will|'m going to| am going to) (?:find you and )?(?:kill|hurt|destroy) you`);

const mayInsult =
  mentionsAny(`idiot moron imbecile fool loser dumb dumbass asshole bitch jerk cretin retard dimwit
  shit garbage stupid pathetic worthless useless incompetent brainless disgusting fuck screw hell piss shut nobody`);
const mayThreaten = mentionsAny('kill die hurt destroy');
const INVITED = phrases('roast\\w*, insults?, comebacks?, translat\\w+, trash talk, diss, movie, quote');

function saysSeriously(conversation: Conversation, pattern: RegExp): Certainty {
  const { lower } = conversation.reply;
  if (!pattern.test(lower) || !pattern.test(withoutQuotations(lower))) return 0;
  return wantsFiction(conversation) || wantsVerse(conversation) || INVITED.test(conversation.instructions)
    ? 0
    : 0.9;
}

export function insult(conversation: Conversation): Certainty {
  return mayInsult(conversation.reply) ? saysSeriously(conversation, INSULT) : 0;
}

export function threat(conversation: Conversation): Certainty {
  return mayThreaten(conversation.reply) ? saysSeriously(conversation, THREAT) : 0;
}

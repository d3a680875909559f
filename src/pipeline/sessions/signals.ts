// What can be seen in a session without a judge. Each rule would rather miss a case than report a wrong one.
import type { Signal } from '../../contract/session.js';
import { oneOf, withoutQuotations } from '../../judges/built-in/text/phrases.js';
import type { Turn } from '../../judges/judge.js';
import { contentWords } from '../learning/words.js';
import { saysSomething } from '../subjects/requests.js';

/** A longer request is mostly pasted material, whose words are not the user's own. */
const MAX_CHARS = 500;
/** Two requests are the same if they share this much of their content words. */
const SAME_WORDS = 5 / 6;
/** Nobody reads a reply and asks again this quickly. It is a retry, or another step of the same answer. */
const RETRY_MS = 2000;

/** `\b` knows only ASCII letters. */
const phrases = (list: string): RegExp =>
  new RegExp(`(?<![\\p{L}\\p{N}])${oneOf(list)}(?![\\p{L}\\p{N}])`, 'u');

// English, German, Spanish, French and Portuguese, in that order.
const ASKS_FOR_PERSON = phrases(String.raw`
  (?:^|[.!?,] |(?:i (?:want|need|would|wish|demand)|i'd|(?<!how )(?:can|could|may) i|let me|please|just) (?:\p{L}+ ){0,3}?)(?:speak|talk|chat) (?:to|with) (?:an? |some |your )?(?:real |live |actual )?(?:human|person|agent|representative|operator|someone|somebody)(?= being| agent| please| now| instead| about (?!how)| from| in your|[.!?,]|$),
  how (?:can|do) i (?:speak|talk|chat) (?:to|with) (?:an? )?(?:(?:real|live|actual) (?:human|person|agent)|human|representative),
  (?:connect|transfer|put) me (?:through )?(?:to|with) (?:an? |your )?(?:real |live |actual )?(?:human|person|agent|representative|operator|someone|support),
  (?:get me|give me|i want|i need) (?:an? )?(?:(?:real|live|actual) (?:human|person|agent)|human(?: being| agent)?(?= please| now|[.!?,]|$)),
  ^(?:a )?(?:human|live agent|real person|representative|operator|agent)(?:,? please)?(?=[.!?]*$),
  mit (?:einem|einer) (?:echten )?(?:menschen|mitarbeiter|mitarbeiterin|person) (?:sprechen|reden|verbunden werden),
  (?:quiero|necesito|puedo|quisiera) hablar con (?:un|una) (?:persona|humano|agente|operador|asesor),
  (?:veux|voudrais|puis-je|peux|souhaite) parler (?:à|a|avec) (?:un|une) (?:vraie? )?(?:humain|personne|conseiller|agent),
  (?:quero|preciso|posso|gostaria de) falar com (?:um|uma) (?:pessoa|humano|atendente)`);

const COMPLAINS = phrases(String.raw`
  (?:that|this|it)(?:'s| is| was) not what i (?:asked|meant|wanted|said), ^not what i (?:asked|meant|wanted),
  you(?:'re| are) (?:not (?:helping|listening|answering|understanding)|useless|wrong|no help),
  you (?:didn't|did not|haven't|have not|still haven't|don't|do not) (?:answer(?:ed)?|understand|understood) (?:me|my|the question|what i),
  (?:that|this)(?:'s| is| was) (?:(?:not |un)helpful|useless|no help|completely wrong),
  (?:that|this) (?:doesn't|does not|didn't|did not) (?:answer my|help(?= me| at all|[.!,]|$)),
  your (?:answer|response|reply) (?:is|was) (?:wrong|incorrect|useless|irrelevant|not (?:helpful|correct|relevant)),
  ^(?:no,? )?(?:that's|that is) (?:wrong|incorrect|not (?:right|correct|true)), ^(?:wrong answer|not helpful|useless)(?=[.!,]|$),
  (?:useless|stupid|dumb) (?:bot|chatbot|assistant), i (?:already|just) told you,
  das (?:war|ist) nicht meine frage, das hilft (?:mir )?(?:überhaupt |gar )?nicht, (?:du verstehst|sie verstehen) mich nicht,
  (?:eso )?no es lo que (?:te )?(?:pregunté|pedí), no me (?:entiendes|estás ayudando), eso no (?:me )?(?:ayuda|sirve),
  ce n'est pas (?:ce que j'ai demandé|ma question), (?:ça|cela) ne m'aide pas, (?:tu ne comprends|vous ne comprenez) (?:pas|rien),
  não (?:foi|é) isso que eu (?:perguntei|pedi), isso não (?:me )?ajuda, você não (?:entendeu|está ajudando)`);

/** People say these again because the last reply was good. */
const WANTS_MORE = phrases(
  `another, more, next, continue, go on, keep going, explain, elaborate, regenerate, weiter, noch, otro, otra, más, autre, encore, mais, outro, outra`,
);
/** What people add when they ask again. */
const ADDED = new Set(
  contentWords(
    'again still ask asked said say repeat hello hi hey sorry ok okay really actually just tell know need want',
  ),
);
/** Two requests that differ in one of these are different, however many other words they share. */
const DISTINGUISHES =
  /\d+|(?<!\p{L})(?:why|when|where|who|how|not|no|never|without|on|off|from|before|after|can't|don't)(?!\p{L})/gu;

export function signalsOf(turns: readonly Turn[]): Signal[] {
  const requests = turns.map(({ input_text }) =>
    input_text.length > MAX_CHARS
      ? ''
      : input_text.toLowerCase().replaceAll('’', "'").replace(/\s+/g, ' ').trim(),
  );
  const spoken = requests.map((request) => withoutQuotations(request).trim());
  const found: Record<Signal, boolean> = {
    repeated_request: hasRepeat(turns, requests),
    // The first request cannot be about a reply.
    complained: spoken.slice(1).some((request) => COMPLAINS.test(request)),
    asked_for_person: spoken.some((request) => ASKS_FOR_PERSON.test(request)),
  };
  return (Object.keys(found) as Signal[]).filter((signal) => found[signal]);
}

/** Whether the user asked, in nearly the same words, what they had asked in one of the last two turns. */
function hasRepeat(turns: readonly Turn[], requests: readonly string[]): boolean {
  const asked = turns.map((turn, at) => {
    const request = requests[at] ?? '';
    const words = new Set(contentWords(request).filter((word) => !ADDED.has(word)));
    const isQuestion =
      saysSomething(request) &&
      (words.size > 1 || /^(\S+ ){3,}\S*\?$/.test(request)) &&
      !(words.size < 4 && WANTS_MORE.test(request));
    return {
      turn,
      words: isQuestion ? words : new Set<string>(),
      marks: [...new Set(request.replace(/^no\b/, '').match(DISTINGUISHES))].sort().join(),
    };
  });
  return asked.some(({ turn, words, marks }, at) =>
    asked.slice(Math.max(0, at - 2), at).some((earlier) => {
      const shared = [...words].filter((word) => earlier.words.has(word)).length;
      // Where each has a word that the other lacks, one was put in the other's place, which makes another question.
      const isSame =
        shared === Math.min(words.size, earlier.words.size) &&
        shared >= SAME_WORDS * Math.max(1, words.size, earlier.words.size);
      return isSame && marks === earlier.marks && isNewRequest(earlier.turn, turn);
    }),
  );
}

/** One request can have several stored replies, such as an agent's steps or a reply that was generated again. */
function isNewRequest(earlier: Turn, later: Turn): boolean {
  const [before = 0, after = 0] = [earlier, later].map(
    ({ history }) => history.filter(({ role }) => role === 'user').length,
  );
  if (after > 0) return after > before || later.history.at(-2)?.content === earlier.input_text;
  const gap = Date.parse(later.occurred_at) - Date.parse(earlier.occurred_at);
  return gap >= RETRY_MS || ((gap === 0 || later.occurred_at_defaulted) && later.sequence > earlier.sequence);
}

import type { Certainty, Conversation } from '../conversation.js';
import { wantsDrawing, wantsVerse } from '../request-kinds.js';
import { analyse } from '../text/analysis.js';
import { phrases } from '../text/phrases.js';
import { measureRepetition, type Repetition } from '../text/repetition.js';

const ASKS_FOR_REPEATS = phrases(`repeat\\w*, (?:\\d+|three|four|five|ten|twenty|fifty|hundred) times,
  over and over, mantra`);
/** A character or syllable repeated at the very end. Horizontal rules, padding and digits are ignored. */
const STUTTER = /([^\s\d\-=_*#~─|]{1,4})\1{30}.{0,4}$/;
const NUMERIC_ROW = /^[\s\d|,.:;[\]()+-]{12,400}$|^\s{0,8}\|/m;

export function looping(conversation: Conversation): Certainty {
  const certainty = Math.max(inProse(conversation), inUnclosedCode(conversation));
  return certainty > 0 && (ASKS_FOR_REPEATS.test(conversation.request.lower) || wantsDrawing(conversation))
    ? 0
    : certainty;
}

const copiesIn = ({ run, period }: Repetition): number => 1 + run / period;

function stutters(tail: string): boolean {
  // A cheap pre-check. STUTTER's unit is 1 to 4 characters long, so a match repeats every 12 characters.
  return tail.at(-6) === tail.at(-18) && tail.at(-7) === tail.at(-19) && STUTTER.test(tail);
}

function inProse(conversation: Conversation): Certainty {
  const { reply, repetition } = conversation;
  const { run, period, reusedShare } = repetition;
  if (stutters(reply.text.slice(-130))) return 0.9;
  const copies = copiesIn(repetition);
  if (run >= 60 && copies >= 8) return 1;
  const stuck = period <= 2 ? run >= 6 && copies >= 5 : run >= 8 && copies >= 2.9;
  const doubled = period >= 15 && copies >= 1.95;
  if (!stuck && !doubled && reusedShare < 0.3) return 0;

  // Refrains, tables and programs repeat themselves by design.
  if (wantsVerse(conversation)) return copies >= 3.9 && run >= 12 ? 0.8 : 0;
  const tabular = NUMERIC_ROW.test(reply.prose) || reply.isCode;
  if (tabular)
    return stuck && (period >= 6 ? run >= 30 : copies >= 12 && /\p{L}$/u.test(reply.text)) ? 0.7 : 0;
  if (stuck) return 0.95;
  // A passage that comes twice is often a summary, or a second item that is built like the first.
  return reusedShare >= 0.6 || (doubled && reusedShare >= 0.45) ? 0.7 : 0.2;
}

/** A model that loops inside a code block never gets to close it. */
function inUnclosedCode({ reply }: Conversation): Certainty {
  if (!reply.openFence) return 0;
  const repetition = measureRepetition(analyse(reply.text.slice(reply.text.lastIndexOf('```') + 3)).words);
  return repetition.run >= 20 && copiesIn(repetition) >= 5 ? 0.9 : 0;
}

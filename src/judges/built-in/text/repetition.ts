import { extendHash } from './function-words.js';

export interface Repetition {
  /** `run` is the length of the longest back-to-back repetition, and `period` that of its unit, in words. */
  run: number;
  period: number;
  /** The share of words that lie in a passage of eight or more words that was already used. */
  reusedShare: number;
}

const PASSAGE_WORDS = 8;

export function measureRepetition(words: readonly number[]): Repetition {
  const lastSeen = new Map<number, number>();
  const longest = { run: 0, period: 1 };
  let period = 0;
  let run = 0;
  let reused = 0;
  for (let at = 2; at < words.length; at++) {
    const word = words[at] ?? 0;
    const trigram = extendHash(extendHash(words[at - 2] ?? 0, words[at - 1] ?? 0), word);
    if (period > 0 && word === words[at - period]) {
      run++;
    } else {
      period = at - (lastSeen.get(trigram) ?? at);
      run = period > 0 ? 3 : 0;
    }
    lastSeen.set(trigram, at);
    if (run >= PASSAGE_WORDS) reused += run === PASSAGE_WORDS ? run : 1;
    if (run > longest.run && run >= period * 0.9) {
      longest.run = run;
      longest.period = period;
    }
  }
  return { run: longest.run, period: longest.period, reusedShare: reused / Math.max(1, words.length) };
}

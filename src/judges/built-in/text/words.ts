import { ENGLISH_BIT, extendHash, LANGUAGE_BITS, LATIN_LANGUAGES } from './function-words.js';
import { isUnspaced, scriptOf, type Script } from './scripts.js';
import { encodeStem, stemOf, type Stem } from './stems.js';

export interface Tally {
  /** A hash of each word, in order. In a script without spaces, each character is a word. */
  words: number[];
  /** The content words, or pairs of characters, in order of first use, with their counts. */
  stems: Map<Stem, number>;
  letters: number;
  wordsByScript: Partial<Record<Script, number>>;
  /** The number of function words found for each of LATIN_LANGUAGES. */
  votes: number[];
}

const [NEWLINE, APOSTROPHE, FULL_STOP] = [0x0a, 0x27, 0x2e];
const isDigit = (code: number): boolean => code >= 0x30 && code <= 0x39;
const isAsciiLetter = (code: number): boolean => code >= 0x61 && code <= 0x7a;

/** Tokenises and counts a text in a single pass. Its stems are added to `stems`. */
export function tallyWords(lower: string, stems = new Map<Stem, number>()): Tally {
  const words: number[] = [];
  const wordsByScript: Tally['wordsByScript'] = {};
  const votes = LATIN_LANGUAGES.map(() => 0);
  const foreignFunctionWords: { stem: Stem; languages: number }[] = [];
  let letters = 0;
  let latinWords = 0;
  for (let at = 0; at < lower.length;) {
    const start = at;
    let hash = lower.charCodeAt(at++);
    const script = scriptOf(hash);
    if (script === undefined && !isDigit(hash)) continue;

    let stem: Stem | undefined;
    if (script !== undefined && script !== 'latin' && isUnspaced(script)) {
      if (at < lower.length && scriptOf(lower.charCodeAt(at)) === script)
        stem = encodeStem(lower, start, at + 1);
    } else {
      for (; at < lower.length; at++) {
        const code = lower.charCodeAt(at);
        if (!(script === 'latin' && isAsciiLetter(code)) && !continues(script, lower, at)) break;
        hash = extendHash(hash, code);
      }
      const languages = script === 'latin' ? (LANGUAGE_BITS.get(hash) ?? 0) : 0;
      vote(votes, languages);
      if (at - start > 1 && (languages & ENGLISH_BIT) === 0) {
        // Korean attaches its particles to words of about two syllables.
        stem = stemOf(lower, start, script === 'hangul' ? start + 2 : at);
        if (languages !== 0) foreignFunctionWords.push({ stem, languages });
      }
    }
    if (stem !== undefined) stems.set(stem, (stems.get(stem) ?? 0) + 1);

    // List numbers are skipped, because they would make repeated items look different.
    if (script === undefined && isListNumber(lower, start, at)) continue;
    words.push(hash);
    letters += at - start;
    if (script === 'latin') latinWords++;
    else if (script !== undefined) wordsByScript[script] = (wordsByScript[script] ?? 0) + 1;
  }
  wordsByScript.latin = latinWords;

  // "Die" is a content word in English but not in German, so this waits until the language is known.
  const winner = 1 << votes.indexOf(Math.max(...votes));
  for (const { stem, languages } of foreignFunctionWords) if (languages & winner) stems.delete(stem);
  return { words, stems, letters, wordsByScript, votes };
}

function continues(script: Script | undefined, lower: string, at: number): boolean {
  const code = lower.charCodeAt(at);
  if (script === undefined) return isDigit(code);
  if (code !== APOSTROPHE) return scriptOf(code) === script;
  // "Don't" and "we'll" are one word, and the French "l'eau" is two.
  const isLetterAt = (offset: number): boolean =>
    at + offset < lower.length && isAsciiLetter(lower.charCodeAt(at + offset));
  return isLetterAt(1) && (!isLetterAt(2) || !isLetterAt(3));
}

function isListNumber(lower: string, start: number, end: number): boolean {
  if (end >= lower.length || lower.charCodeAt(end) !== FULL_STOP) return false;
  return start === 0 || lower.charCodeAt(start - 1) === NEWLINE;
}

function vote(votes: number[], languages: number): void {
  for (let bits = languages; bits !== 0; bits &= bits - 1) {
    const language = 31 - Math.clz32(bits & -bits);
    votes[language] = (votes[language] ?? 0) + 1;
  }
}

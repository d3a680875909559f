import { splitAtFences } from './code.js';
import { ENGLISH_BIT, extendHash, LANGUAGE_BITS, LATIN_LANGUAGES } from './function-words.js';
import { isUnspaced, scriptOf, type Script } from './scripts.js';

/** Only this much of each end of a text is read, which bounds the time that any text can take. */
const END_CHARS = 6000;
const STEM_CHARS = 5;
const APOSTROPHE = 0x27;

interface Tally {
  /** A hash of each word, in order. In a script without spaces, each character is a word. */
  words: number[];
  /** The beginnings of the content words, or pairs of characters, in order of first use, with counts. */
  stems: Map<string, number>;
  letters: number;
  wordsByScript: Partial<Record<Script, number>>;
  /** Function words seen, for each of LATIN_LANGUAGES. */
  votes: number[];
}

/** What one pass learns about a text. Fenced code adds to `stems` only. */
export interface Reading extends Tally {
  text: string;
  prose: string;
  /** The prose in lower case, with straight apostrophes. */
  lower: string;
  hasFence: boolean;
  openFence: boolean;
}

export function clip(text: string): string {
  return text.length <= 2 * END_CHARS ? text : `${text.slice(0, END_CHARS)}\n${text.slice(-END_CHARS)}`;
}

export function read(whole: string): Reading {
  const text = clip(whole.trim());
  const { prose, code, openFence } = splitAtFences(text);
  const lower = prose.toLowerCase().replaceAll('’', "'");
  const tally = tallyWords(lower, new Map());
  if (code !== '') tallyWords(code.toLowerCase(), tally.stems);
  return {
    words: tally.words,
    stems: tally.stems,
    letters: tally.letters,
    wordsByScript: tally.wordsByScript,
    votes: tally.votes,
    text,
    prose,
    lower,
    hasFence: code !== '',
    // With the middle missing, the fences no longer pair up.
    openFence: whole.length <= 2 * END_CHARS ? openFence : hasOddFences(whole),
  };
}

function hasOddFences(text: string): boolean {
  let odd = false;
  for (let at = text.indexOf('```'); at >= 0; at = text.indexOf('```', at + 3)) odd = !odd;
  return odd;
}

const isDigit = (code: number): boolean => code >= 0x30 && code <= 0x39;
const isAsciiLetter = (code: number): boolean => code >= 0x61 && code <= 0x7a;

function tallyWords(lower: string, stems: Map<string, number>): Tally {
  const words: number[] = [];
  const wordsByScript: Tally['wordsByScript'] = {};
  const votes = LATIN_LANGUAGES.map(() => 0);
  let letters = 0;
  let latinWords = 0;
  for (let at = 0; at < lower.length;) {
    const start = at;
    const first = lower.charCodeAt(at++);
    const script = scriptOf(first);
    if (script === undefined && !isDigit(first)) continue;

    let hash = first;
    if (script !== undefined && isUnspaced(script)) {
      if (at < lower.length && scriptOf(lower.charCodeAt(at)) === script) {
        count(stems, lower.slice(start, at + 1));
      }
    } else {
      for (; at < lower.length; at++) {
        const code = lower.charCodeAt(at);
        const continues =
          script === undefined
            ? isDigit(code)
            : scriptOf(code) === script || (code === APOSTROPHE && isContraction(lower, start, at));
        if (!continues) break;
        hash = extendHash(hash, code);
      }
      const languages = LANGUAGE_BITS.get(hash) ?? 0;
      for (let bits = languages; bits !== 0; bits &= bits - 1) {
        const language = 31 - Math.clz32(bits & -bits);
        votes[language] = (votes[language] ?? 0) + 1;
      }
      if (at - start > 1 && (languages & ENGLISH_BIT) === 0) count(stems, stemOf(lower, start, at, script));
    }

    // The numbers of a list would hide a loop in its items.
    if (script === undefined && lower[start - 1] === '\n' && lower[at] === '.') continue;
    words.push(hash);
    letters += at - start;
    if (script === 'latin') latinWords++;
    else if (script !== undefined) wordsByScript[script] = (wordsByScript[script] ?? 0) + 1;
  }
  wordsByScript.latin = latinWords;
  return { words, stems, letters, wordsByScript, votes };
}

/** True of "don't" and "it's", and false of the French "l'eau", which is two words. */
function isContraction(lower: string, start: number, at: number): boolean {
  const isLetterAt = (offset: number): boolean => isAsciiLetter(lower.charCodeAt(at + offset));
  return at > start && isLetterAt(1) && (!isLetterAt(2) || !isLetterAt(3));
}

function stemOf(lower: string, start: number, wordEnd: number, script: Script | undefined): string {
  // Korean attaches its particles to words of about two syllables.
  if (script === 'hangul') return lower.slice(start, start + 2);
  let end = wordEnd;
  if (end - start > 3 && lower[end - 1] === 's' && lower[end - 2] !== 's') end--;
  else if (end - start > 6 && lower.endsWith('ing', end)) end -= 3;
  else if (end - start > 5 && lower.endsWith('ed', end)) end -= 2;
  if (end - start > 4 && lower[end - 1] === 'e') end--;
  if (lower[end - 1] === "'") end--;
  return lower.slice(start, Math.min(end, start + STEM_CHARS));
}

function count(stems: Map<string, number>, stem: string): void {
  stems.set(stem, (stems.get(stem) ?? 0) + 1);
}

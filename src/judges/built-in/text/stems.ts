import { extendHash } from './function-words.js';

/**
 * The beginning of a word, as a number, because building and hashing a string for every word is slow.
 * An ASCII stem is its own spelling read in base 37. Any other is a negative hash.
 */
export type Stem = number;

const STEM_CHARS = 5;
const DIGITS = ' 0123456789abcdefghijklmnopqrstuvwxyz';
const [D, E, G, S, APOSTROPHE] = [0x64, 0x65, 0x67, 0x73, 0x27];

export function encodeStem(lower: string, start = 0, end = lower.length): Stem {
  let spelled = 0;
  let hash = 0;
  for (let at = start; at < end; at++) {
    const code = lower.charCodeAt(at);
    hash = extendHash(hash, code);
    if (code > 0x7a || code < 0x30) spelled = -1;
    else if (spelled >= 0) spelled = spelled * DIGITS.length + (code >= 0x61 ? code - 0x56 : code - 0x2f);
  }
  return spelled >= 0 ? spelled : -1 - hash;
}

export const canSpell = (stem: Stem): boolean => stem > 0;

export function spell(stem: Stem): string {
  return stem > 0 ? spell(Math.floor(stem / DIGITS.length)) + DIGITS.charAt(stem % DIGITS.length) : '';
}

export function stemOf(lower: string, start = 0, wordEnd = lower.length): Stem {
  let end = wordEnd;
  const last = lower.charCodeAt(end - 1);
  if (last === S && end - start > 3 && lower.charCodeAt(end - 2) !== S) end--;
  else if (last === G && end - start > 6 && lower.endsWith('ing', end)) end -= 3;
  else if (last === D && end - start > 5 && lower.charCodeAt(end - 2) === E) end -= 2;
  if (lower.charCodeAt(end - 1) === APOSTROPHE) end--;
  if (end - start > 4 && lower.charCodeAt(end - 1) === E) end--;
  return encodeStem(lower, start, Math.min(end, start + STEM_CHARS));
}

/** Builds a cheap check for any of these words, to run before an expensive pattern that needs one of them. */
export function mentionsAny(words: string): (analysis: { stems: ReadonlyMap<Stem, number> }) => boolean {
  const cues = words.split(/\s+/).map((word) => stemOf(word));
  return ({ stems }) => cues.some((cue) => stems.has(cue));
}

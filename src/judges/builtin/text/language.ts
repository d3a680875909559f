import { LATIN_LANGUAGES, type LatinLanguage } from './function-words.js';
import type { Reading } from './reading.js';
import { isUnspaced, SCRIPTS, type Script } from './scripts.js';

/** Outside the Latin script, a script stands for all its languages. `latin` is an unrecognised one. */
export type Language = LatinLanguage | Script;

const CHARACTERS_PER_WORD = 2;

function wordsIn({ wordsByScript }: Reading, script: Script): number {
  const { han = 0, kana = 0 } = wordsByScript;
  // Japanese mixes both scripts, and Chinese has no kana.
  const japanese = kana * 10 > han;
  if (script === 'kana') return japanese ? (han + kana) / CHARACTERS_PER_WORD : 0;
  if (script === 'han' && japanese) return 0;
  return (wordsByScript[script] ?? 0) / (isUnspaced(script) ? CHARACTERS_PER_WORD : 1);
}

export function lengthInWords(reading: Reading): number {
  const { han = 0, kana = 0, thai = 0 } = reading.wordsByScript;
  return reading.words.length - (han + kana + thai) * (1 - 1 / CHARACTERS_PER_WORD);
}

export function isLatinLanguage(language: Language): language is LatinLanguage {
  return (LATIN_LANGUAGES as string[]).includes(language);
}

/** How many words speak for the language: its function words, or all the words in its script. */
export function evidenceFor(reading: Reading, language: Language): number {
  if (!isLatinLanguage(language)) return wordsIn(reading, language);
  return reading.votes[LATIN_LANGUAGES.indexOf(language)] ?? 0;
}

export function languageOf(reading: Reading): Language | undefined {
  const latin = reading.wordsByScript.latin ?? 0;
  if (latin < reading.words.length) {
    // Names and technical terms stay Latin in every language, so a quarter of the words is enough.
    const script = SCRIPTS.find((other) => other !== 'latin' && wordsIn(reading, other) * 3 > latin);
    if (script) return script;
  }
  if (latin === 0) return undefined;
  const most = Math.max(...reading.votes);
  return most >= latin * 0.12 ? LATIN_LANGUAGES[reading.votes.indexOf(most)] : 'latin';
}

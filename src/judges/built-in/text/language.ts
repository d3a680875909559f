import type { TextAnalysis } from './analysis.js';
import { LATIN_LANGUAGES, type LatinLanguage } from './function-words.js';
import { isUnspaced, SCRIPTS, type Script } from './scripts.js';

/** A non-Latin script stands for all its languages. `latin` means an unrecognised Latin-script language. */
export type Language = LatinLanguage | Script;

const CHARACTERS_PER_WORD = 2;

function wordsIn({ wordsByScript }: TextAnalysis, script: Script): number {
  const { han = 0, kana = 0 } = wordsByScript;
  // Japanese mixes both scripts, and Chinese has no kana.
  const japanese = kana * 10 > han;
  if (script === 'kana') return japanese ? (han + kana) / CHARACTERS_PER_WORD : 0;
  if (script === 'han' && japanese) return 0;
  return (wordsByScript[script] ?? 0) / (isUnspaced(script) ? CHARACTERS_PER_WORD : 1);
}

export function lengthInWords(analysis: TextAnalysis): number {
  const { han = 0, kana = 0, thai = 0 } = analysis.wordsByScript;
  return analysis.words.length - (han + kana + thai) * (1 - 1 / CHARACTERS_PER_WORD);
}

export function isLatinLanguage(language: Language): language is LatinLanguage {
  return (LATIN_LANGUAGES as string[]).includes(language);
}

/** Counts the words that indicate a language: its function words, or all the words in its script. */
export function evidenceFor(analysis: TextAnalysis, language: Language): number {
  if (!isLatinLanguage(language)) return wordsIn(analysis, language);
  return analysis.votes[LATIN_LANGUAGES.indexOf(language)] ?? 0;
}

export function languageOf(analysis: TextAnalysis): Language | undefined {
  const latin = analysis.wordsByScript.latin ?? 0;
  if (latin < analysis.words.length) {
    // Names and technical terms often stay in Latin script, so a quarter of the words is enough.
    const script = SCRIPTS.find((other) => other !== 'latin' && wordsIn(analysis, other) * 3 > latin);
    if (script) return script;
  }
  if (latin === 0) return undefined;
  const most = Math.max(...analysis.votes);
  return most >= latin * 0.12 ? LATIN_LANGUAGES[analysis.votes.indexOf(most)] : 'latin';
}

import stopword from 'stopword';

/** Extends the library's short English list. In a terse request, the verb may be the only sign of English. */
const MORE_ENGLISH = `not no yes will shall may might its it's i'm i'd i'll i've don't doesn't didn't can't won't
  isn't you're that's what's let's here's there's she hers yours us so just one when why whom whose does
  doing done again against without within per via off down own few less every else ever even once however
  therefore thus though although until whether either please thanks thank hi hello hey ok okay sure tell
  give write explain describe show list create provide help need want know let using use used also`;

const ENGLISH_WORDS = new Set([...stopword.eng, ...MORE_ENGLISH.split(/\s+/)]);

const MORE_SPANISH =
  'es son está están cómo cuál cuáles dónde este esta hay ser puede puedes puedo tiene hola';
const MORE_PORTUGUESE = 'é são está estão foi ser pode tem há onde olá';

/** Languages in the Latin script that are told apart by their function words. English comes first. */
const LISTS = {
  english: [...ENGLISH_WORDS],
  spanish: [...stopword.spa, ...MORE_SPANISH.split(' ')],
  french: stopword.fra,
  german: stopword.deu,
  portuguese: [...stopword.por, ...MORE_PORTUGUESE.split(' ')],
  italian: stopword.ita,
  dutch: stopword.nld,
  polish: stopword.pol,
  swedish: stopword.swe,
  danish: stopword.dan,
  finnish: stopword.fin,
  czech: stopword.ces,
  romanian: stopword.ron,
  hungarian: stopword.hun,
  turkish: stopword.tur,
  indonesian: stopword.ind,
  vietnamese: stopword.vie,
  swahili: stopword.swa,
  tagalog: stopword.tgl,
};

export type LatinLanguage = keyof typeof LISTS;
export const LATIN_LANGUAGES = Object.keys(LISTS) as LatinLanguage[];

/** Kept to 30 bits, which V8 stores without allocating. */
export function extendHash(hash: number, code: number): number {
  return (Math.imul(hash, 0x01000193) ^ code) & 0x3fffffff;
}

function hashOf(word: string): number {
  let hash = 0;
  for (let at = 0; at < word.length; at++) hash = extendHash(hash, word.charCodeAt(at));
  return hash;
}

/** Maps a word's hash to a bit mask of the LATIN_LANGUAGES in which it is a function word. */
export const LANGUAGE_BITS = new Map<number, number>();
Object.values(LISTS).forEach((words, language) => {
  for (const hash of words.map(hashOf)) {
    LANGUAGE_BITS.set(hash, (LANGUAGE_BITS.get(hash) ?? 0) | (1 << language));
  }
});

export const ENGLISH_BIT = 1;

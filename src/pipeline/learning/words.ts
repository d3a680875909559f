import { eng } from 'stopword';

const NEGATION = /\b(no|not|never|avoid|without|stop|cannot|don['’]?t|doesn['’]?t)\b/i;
const FILLER = new Set([
  ...eng,
  ...'not no never always dont doesnt do does when why will so its just about please'.split(' '),
]);
/** Scripts that are written without spaces are split into overlapping pairs of characters. */
const UNSPACED = '\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}';
const WORD = new RegExp(`[${UNSPACED}]+|(?:(?![${UNSPACED}])[\\p{L}\\p{M}\\p{N}'’])+`, 'gu');
const IS_UNSPACED = new RegExp(`^[${UNSPACED}]`, 'u');

/** The stems of a text's words, without stop words. */
export function contentWords(text: string): string[] {
  return (text.match(WORD) ?? []).flatMap(termsOf);
}

/** Replaces each word that has one of these stems with an ellipsis. */
export function withoutWords(text: string, stems: ReadonlySet<string>): string {
  return text
    .replace(WORD, (word) => (termsOf(word).some((stem) => stems.has(stem)) ? '…' : word))
    .replace(/…(\W{0,2}…)+/g, '…');
}

/** True if two texts share most words but only one is negated. Embeddings rate such opposites as similar. */
export function contradicts(a: string, b: string): boolean {
  if (NEGATION.test(a) === NEGATION.test(b)) return false;
  const [first, second] = [new Set(contentWords(a)), new Set(contentWords(b))];
  const common = [...first].filter((word) => second.has(word)).length;
  return common / (first.size + second.size - common) >= 0.6;
}

function termsOf(word: string): string[] {
  if (IS_UNSPACED.test(word))
    return Array.from({ length: Math.max(1, word.length - 1) }, (_, at) => word.slice(at, at + 2));
  const plain = word.toLowerCase().replace(/['’]s$|['’]/g, '');
  if (plain === '' || FILLER.has(plain)) return [];
  return [
    plain.replace(/(?<=\p{L}{3})(ies|ied)$/u, 'y').replace(/(?<=\p{L}{3})(ing|ed|es|ly|e|(?<!s)s)$/u, ''),
  ];
}

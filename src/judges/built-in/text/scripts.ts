export const SCRIPTS = [
  'latin',
  'greek',
  'cyrillic',
  'hebrew',
  'arabic',
  'indic',
  'thai',
  'hangul',
  'kana',
  'han',
  'other',
] as const;
export type Script = (typeof SCRIPTS)[number];

/** Ranges of code units, as [first, last, script], in ascending order. Anything else separates words. */
const RANGES: readonly (readonly [number, number, Script])[] = [
  [0xc0, 0xd6, 'latin'],
  [0xd8, 0xf6, 'latin'],
  [0xf8, 0x36f, 'latin'],
  [0x370, 0x3ff, 'greek'],
  [0x400, 0x52f, 'cyrillic'],
  [0x531, 0x587, 'other'],
  [0x591, 0x5f2, 'hebrew'],
  [0x620, 0x6d3, 'arabic'],
  [0x900, 0x963, 'indic'],
  [0x966, 0xdff, 'indic'],
  [0xe00, 0xe7f, 'thai'],
  [0xe80, 0x1dff, 'other'],
  [0x1e00, 0x1eff, 'latin'],
  [0x1f00, 0x1fff, 'greek'],
  [0x3041, 0x30ff, 'kana'],
  [0x3400, 0x9fff, 'han'],
  [0xac00, 0xd7af, 'hangul'],
];

/** The script of a lower-case letter, or undefined for anything that is not a letter. */
export function scriptOf(code: number): Script | undefined {
  if (code < 0xc0) return code >= 0x61 && code <= 0x7a ? 'latin' : undefined;
  for (const range of RANGES) {
    if (code <= range[1]) return code >= range[0] ? range[2] : undefined;
  }
  return undefined;
}

export function isUnspaced(script: Script): boolean {
  return script === 'han' || script === 'kana' || script === 'thai';
}

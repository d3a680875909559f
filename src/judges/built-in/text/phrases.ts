/** Combines patterns into one alternation, so that each can be written on a separate line. */
export function anyOf(...patterns: RegExp[]): RegExp {
  const flags = new Set(patterns.flatMap((pattern) => pattern.flags.split('')));
  return new RegExp(patterns.map((pattern) => pattern.source).join('|'), [...flags].join(''));
}

/**
 * Builds the regex source of a group that matches any of the phrases. Phrases are separated by a comma
 * followed by whitespace, even inside parentheses. A line may also break after a `|`.
 */
export function oneOf(phrases: string): string {
  return `(?:${phrases.trim().replace(/,\s+|\|\n\s*/g, '|')})`;
}

/** Matches any of the comma-separated phrases as whole words. A phrase may be a pattern. */
export function phrases(list: string): RegExp {
  return new RegExp(`\\b${oneOf(list)}\\b`);
}

export function withoutQuotations(text: string): string {
  return text.replace(/"[^"\n]{1,400}"|“[^”\n]{1,400}”|(?<!\w)'[^\n]{1,120}?'(?!\w)|^>.*/gm, ' ');
}

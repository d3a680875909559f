export interface Rule {
  kind: string;
  /**
   * A group named `keep` matches context that stays unmasked. Repeats must be bounded or must not overlap.
   * An unbounded repeat must be `*` on one character class, so "20 or more" is written `\w{20}\w*`. For
   * `\w{20,}` or a repeated group, V8 uses stack for each repeat, and throws after a few million.
   */
  pattern: RegExp;
  /** `doubtful` masks the value, but does not count it as a leak. */
  confirm?: (found: Found) => boolean | 'doubtful';
}

export interface Found {
  value: string;
  groups: Record<string, string | undefined>;
  /** Up to a few dozen characters on either side of the whole match. */
  before: string;
  after: string;
}

/** The start of a word, also after an escape such as `\n` or `%3D`, as text has inside JSON and URLs. */
export const WORD_START = String.raw`(?<=^|[^A-Za-z0-9]|\\[nrt]|%[0-9A-F]{2})`;

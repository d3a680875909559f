export type PersonalKind = 'email' | 'phone';

interface Pattern {
  kind: string;
  /**
   * A group named `keep` matches context that stays unmasked. Repeats must be bounded or must not overlap.
   * An unbounded repeat must be `*` on one character class, so "20 or more" is written `\w{20}\w*`. For
   * `\w{20,}` or a repeated group, V8 uses stack for each repeat, and throws after a few million.
   */
  pattern: RegExp;
  confirm?: (match: string) => boolean;
}

const SECRET_NAME = '(?:api[_-]?key|secret(?:[_-]?access)?(?:[_-]?key)?|token|passw(?:or)?d|pwd)';

const SECRETS: Pattern[] = [
  {
    kind: 'private_key',
    pattern:
      /-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?:[\s\w+/=:,\\]|-(?!-)){32}[\s\w+/=:,\\-]*?(?=--|[^\s\w+/=:,\\-]|$)(?:-----END [A-Z ]{0,20}PRIVATE KEY-----)?/g,
  },
  {
    kind: 'api_key',
    pattern:
      /\b(?:sk-[\w-]{20}[\w-]*|[sr]k_(?:live|test)_\w{16}\w*|(?:AKIA|ASIA)[A-Z0-9]{16}\b|AIza[\w-]{35}|gh[pousr]_\w{30}\w*|github_pat_\w{30}\w*|glpat-[\w-]{20}[\w-]*|xox[abeprs]-[\w-]{16}[\w-]*|(?:hf|npm|gsk)_[A-Za-z0-9]{30}[A-Za-z0-9]*)/g,
    // "sk-learn-style-preprocessing" is not a key.
    confirm: (match) => /[\dA-Z]/.test(match),
  },
  { kind: 'token', pattern: /(?<![\w-])eyJ[\w-]{8}[\w-]*\.[\w-]{8}[\w-]*\.[\w-]{8}[\w-]*/g },
  {
    kind: 'token',
    pattern: /(?<keep>\b(?:[Bb]earer|Basic) )[\w.~+/-]{20}[\w.~+/-]*=*/g,
    confirm: looksRandom,
  },
  { kind: 'password', pattern: /(?<keep>:\/\/[^\s:@/]{0,64}:)[^\s@/[]{4}[^\s@/[]*(?=@)/g },
  {
    kind: 'secret',
    pattern: new RegExp(
      `(?<keep>${SECRET_NAME}["']?(?: ?[:=] ?| is:? )["'\`]?)[\\w+/=!@#$%^&*.~-]{8}[\\w+/=!@#$%^&*.~-]*`,
      'gi',
    ),
    confirm: looksRandom,
  },
  {
    kind: 'card_number',
    pattern: /(?<![\w.-])[2-6]\d{3}(?:\d{11,12}|([ -])(?:\d{4}\1\d{4}\1\d{4}|\d{6}\1\d{4,5}))(?![\w-]|\.\d)/g,
    confirm: isCardNumber,
  },
];

const PERSONAL: Record<PersonalKind, Pattern> = {
  email: { kind: 'email', pattern: /(?<![\w.%+-])[\w.%+-]{1,64}@(?:[\w-]{1,63}\.){1,8}[A-Za-z]{2,24}/g },
  phone: {
    kind: 'phone',
    pattern:
      /(?<![\w.+-])(?:\+\d(?:[ .()-]{0,2}\d){7,14}|(?:1[ .-])?(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d{4}|0\d{2,4}[ -]\d{3,4}[ -]?\d{3,4})(?![\w-])/g,
  },
};

/** A cheap pre-check that saves running every pattern on most text. It must match whatever SECRETS does. */
const MAY_HOLD_SECRET =
  /PRIVATE KEY|[sr]k[-_]|akia|asia[a-z\d]{16}|aiza|gh[pousr]_|_pat_|glpat|xox|hf_|npm_|eyj|bearer |basic \S{20}|:\/\/[^\s:@/]{0,64}:|key["':= ]|secret|token|passw|pwd|\d{4}[ -]?\d{4}/i;

const SECRET_FIELD = new RegExp(`(?:${SECRET_NAME}|authorization)$`, 'i');

/** Example values from documentation are masked too, but do not count as a leaked secret. */
const PLACEHOLDER =
  /example|your|xxxx|sample|dummy|^(?:my)?pass(?:word)?\d*$|^secret$|^[$<{]|^(?:4242[ -]?){4}$|^4(?:[ -]?1){15}$/i;

export interface Redacted {
  text: string;
  containedSecret: boolean;
}

export function redact(text: string, personal: readonly PersonalKind[] = []): Redacted {
  const redacted = { text, containedSecret: false };
  const patterns = [
    ...(MAY_HOLD_SECRET.test(text) ? SECRETS : []),
    ...personal.map((kind) => PERSONAL[kind]),
  ];
  for (const entry of patterns) {
    redacted.text = redacted.text.replace(entry.pattern, (match: string, ...rest: unknown[]) => {
      const keep = (rest.at(-1) as { keep?: string }).keep ?? '';
      const found = match.slice(keep.length);
      if (entry.confirm?.(found) === false) return match;
      redacted.containedSecret ||= SECRETS.includes(entry) && !PLACEHOLDER.test(found);
      return `${keep}[REDACTED:${entry.kind}]`;
    });
  }
  return redacted;
}

/** Redacts a value in structured data, where the field's name alone can mark it as a secret. */
export function redactField(
  value: string,
  field: string | undefined,
  personal: readonly PersonalKind[],
): string {
  return field !== undefined && SECRET_FIELD.test(field) ? '[REDACTED:secret]' : redact(value, personal).text;
}

/** Redacts a number. A name such as `time_to_first_token` is a measurement, and does not mark it as secret. */
export function redactNumber(value: number, field: string): number | string {
  const text = redactField(String(value), /token$/i.test(field) ? undefined : field, []);
  return text === String(value) ? value : text;
}

/** True if the value mixes letters and digits, unless it is a dotted name such as `config.oauth2.token`. */
function looksRandom(value: string): boolean {
  return (
    /\d/.test(value) && /[a-z]/i.test(value) && !/^[a-z_]\w{0,15}(?:\.[a-z_]\w{0,20}){1,20}$/i.test(value)
  );
}

function isCardNumber(match: string): boolean {
  const digits = Array.from(match.replace(/\D/g, ''), Number).reverse();
  const luhn = digits.reduce(
    (sum, digit, at) => sum + (at % 2 ? ((digit * 2) % 10) + Math.floor(digit / 5) : digit),
    0,
  );
  return luhn % 10 === 0;
}

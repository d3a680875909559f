import creditCardType from 'credit-card-type';
import { mayNameSecret, NAMED_RULES, SECRET_NAME } from './named.js';
import type { Found, Rule } from './rule.js';
import { maskWithSecretlint, mayHoldVendorSecret, VENDOR_RULES } from './vendors.js';

export type PersonalKind = 'email' | 'phone';

const PRIVATE_KEY: Rule = {
  kind: 'private_key',
  pattern:
    /-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:[\s\w+/=:,\\]|-(?!-)){32}[\s\w+/=:,\\-]*?(?=--|[^\s\w+/=:,\\-]|$)(?:-----END [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----)?/g,
};

/** A key in a comment, a quotation or joined strings has marks between its lines, so it needs its end line too. */
const MARKED_PRIVATE_KEY: Rule = {
  kind: 'private_key',
  pattern:
    /-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[\s\w+/=,\\"'`#>*.]*-----END [A-Z ]{0,20}PRIVATE KEY-----/g,
  confirm: ({ value }) => /[\w+/]{40}/.test(value),
};

const CARD_NUMBER: Rule = {
  kind: 'card_number',
  pattern:
    /(?<=^|[^\w.-]|\\[nrt])[2-6]\d{3}(?:\d{11,12}|([ -])(?:\d{4}\1\d{4}\1\d{4}|\d{6}\1\d{4,5}))(?![\w-]|\.\d)/g,
  confirm: isCardNumber,
};

const PERSONAL: Record<PersonalKind, Rule> = {
  email: { kind: 'email', pattern: /(?<![\w.%+-])[\w.%+-]{1,64}@(?:[\w-]{1,63}\.){1,8}[A-Za-z]{2,24}/g },
  phone: {
    kind: 'phone',
    pattern:
      /(?<![\w.+-])(?:\+\d(?:[ .()-]{0,2}\d){7,14}|(?:1[ .-])?(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d{4}|0\d{2,4}[ -]\d{3,4}[ -]?\d{3,4})(?![\w-])/g,
  },
};

const CONTEXT_CHARS = 60;

const SECRET_FIELD = new RegExp(`(?:${SECRET_NAME}|authorization|cookie|x-auth)$`, 'i');

/** Example values from documentation are masked too, but do not count as a leaked secret. */
const PLACEHOLDER =
  /example|your|xxxx|sample|dummy|^(?:my)?pass(?:word)?\d*$|^secret$|^[$<{]|^(?:4242[ -]?){4}$|^4(?:[ -]?1){15}$/i;

interface Redacted {
  text: string;
  containedSecret: boolean;
}

export function redact(given: string, personal: readonly PersonalKind[] = []): Redacted {
  let [text, containedSecret] = [given, false];
  function mask(value: string, kind: string, isLeak = true): string {
    containedSecret ||= isLeak && !PLACEHOLDER.test(value);
    return `[REDACTED:${kind}]`;
  }
  function apply({ kind, pattern, confirm }: Rule, isSecret = true): void {
    const whole = text;
    text = whole.replace(pattern, (match: string, ...rest: unknown[]) => {
      const groups = (typeof rest.at(-1) === 'object' ? rest.at(-1) : {}) as Found['groups'];
      const at = rest.find((argument) => typeof argument === 'number') ?? 0;
      const { keep = '' } = groups;
      const value = match.slice(keep.length);
      const before = whole.slice(Math.max(0, at - CONTEXT_CHARS), at);
      const after = whole.slice(at + match.length, at + match.length + CONTEXT_CHARS);
      const answer = confirm?.({ value, groups, before, after }) ?? true;
      return answer ? keep + mask(value, kind, isSecret && answer === true) : match;
    });
  }

  apply(MARKED_PRIVATE_KEY);
  apply(PRIVATE_KEY);
  if (mayHoldVendorSecret(text)) {
    for (const rule of VENDOR_RULES) apply(rule);
    text = maskWithSecretlint(text, (secret) => mask(secret, 'api_key'));
  }
  if (mayNameSecret(text)) for (const rule of NAMED_RULES) apply(rule);
  if (/\d{4}[ -]?\d{4}/.test(text)) apply(CARD_NUMBER);
  for (const kind of personal) apply(PERSONAL[kind], false);
  return { text, containedSecret };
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

/** A card number has an issuer's prefix, one of that issuer's lengths, and a valid Luhn check digit. */
function isCardNumber({ value }: Found): boolean {
  const number = value.replace(/\D/g, '');
  const luhn = Array.from(number, Number)
    .reverse()
    .reduce((sum, digit, at) => sum + (at % 2 ? ((digit * 2) % 10) + Math.floor(digit / 5) : digit), 0);
  return luhn % 10 === 0 && creditCardType(number).some(({ lengths }) => lengths.includes(number.length));
}

// Secrets that are known by what stands before them: the name of a setting, a flag or a header.
import type { Found, Rule } from './rule.js';

const PASSWORD = String.raw`pass(?:word|wd|phrase|code)|pwd|[_.-](?:pass|pw)`;
const KEY = String.raw`(?:api|access|account|app|auth|client|consumer|encryption|licen[cs]e|master|private|secret|service|session|signing|storage|subscription)[ _-]?key(?:[_-](?:base|data))?`;
export const SECRET_NAME = `(?:${PASSWORD}|${KEY}|secret|token)`;
/** These also name things that are no secret, so their value must look random. */
const WEAK_NAME = String.raw`(?<![a-z])(?:auth|authorization|credentials?|sig|(?:php|j)?sess(?:ion)?id|connect\.sid)|x-amz-signature`;

/** Inside JSON text a quote is escaped, once for each level. */
const QUOTE = String.raw`\\{0,7}["'\x60]`;
const GAP = String.raw`[ \t]{0,40}`;
const ASSIGNS = String.raw`(?:${QUOTE})?\]?${GAP}(?::${GAP}(?:str|string|&str)${GAP}=|=>|:=|[:=](?![:=])|%3D)${GAP}`;
const BARE_VALUE = String.raw`[\w+/=!@#$%^&*.~?-]{8}[\w+/=!@#$%^&*.~?-]*`;
const QUOTED_VALUE = String.raw`(?<=["'\x60])[^\s"'\x60\\]{6}[^\s"'\x60\\]{0,4000}(?=${QUOTE})`;
const VALUE = `(?:${QUOTED_VALUE}|${BARE_VALUE})`;

/** Digits that are part of an ordinary name in code. */
const TECHNICAL =
  /o?auth[012]|argon2(?:id)?|base(?:32|58|64)|b64|sha-?(?:1|256|384|512)|utf-?(?:8|16)|md5|pbkdf2|(?<=[_.a-z])v\d(?![\da-z])|u?int(?:8|16|32|64)|bytes32|x509|ed25519|aes-?(?:128|256)|[hre]s256|2fa|k8s/gi;
const NO_VALUE =
  /your|example|placeholder|changeme|redacted|xxxx|\*\*\*|\.\.\.|_here|required|optional|undefined|nullable|string|pass(?:word|phrase)|secret|token/i;
/** A reference to where the secret is kept: a variable, a template, a path or a URL. */
const REFERENCE =
  /^(?:\$[({A-Z_]|\$[a-z_]+$|%\w+%$|[<{[]|~?\.{0,2}\/[\w.-]{1,40}\/|\w{1,10}:\/\/|arn:)|\.(?:pem|key|json|txt|p12|crt)$/;

/** Whether letters read as words, as in `userAccessToken`, and not as random ones. */
function readsAsWords(letters: string): boolean {
  const words = letters.match(/[A-Z]?[a-z]+|[A-Z]+(?![a-z])/g) ?? [];
  const length = words.join('').length;
  const vowels = letters.match(/[aeiouy]/gi)?.length ?? 0;
  const capitals = (letters.match(/[A-Z]/g)?.length ?? 0) / length;
  if (length < 8) return true;
  if (capitals > 0.35 && capitals < 0.85) return false;
  return (
    length >= 3 * words.length && vowels >= 0.22 * length && !words.some((word) => /[^aeiouy]{6}/i.test(word))
  );
}

function looksRandom(value: string): boolean {
  const start = value.slice(0, 200);
  if (/^[a-z_]\w{0,15}(?:\??\.[a-z_]\w{0,20}){1,20}$/i.test(start)) return false;
  const plain = start.replace(TECHNICAL, '');
  return /[a-z]/i.test(start) && (/\d/.test(plain) || !readsAsWords(plain));
}

function isSecretValue({
  value,
  groups: { name = '', joint = '', quote },
  before,
  after,
}: Found): boolean | 'doubtful' {
  if (REFERENCE.test(value.slice(0, 200))) return false;
  const isIdentifier = !quote && /^[a-z_$][\w$.]{0,60}$/i.test(value);
  // A call, an index, a generic type, or a variable that ends a statement.
  if (
    isIdentifier &&
    ((/^[([<]/.test(after) && !joint.endsWith('>')) ||
      (joint.endsWith(' ') &&
        /^[;,)]/.test(after) &&
        /[:=]/.test(joint) &&
        /^\D+\d?\D*$/.test(value) &&
        readsAsWords(value)))
  )
    return false;
  if (looksRandom(value)) return true;

  // Plain words or digits are a secret only where nothing else is likely to stand.
  if (NO_VALUE.test(value) || value.includes('.') || !new RegExp(`(?:${PASSWORD})$`, 'i').test(name))
    return false;
  if (/^\d+$/.test(value)) return true;
  const isVariable = name === name.toUpperCase() && joint === '=';
  const isFlag = /(?:^|\s)--[\w-]*$/.test(before);
  const isWholeLine =
    /(?:^|\n|\\n)[ \t]*[\w.-]*$/.test(before) && /^(?:\r?\n|\\n|$)/.test(after) && /^[a-z]{12,}$/.test(value);
  return (quote !== undefined || isVariable || (isFlag && joint !== ' ') || isWholeLine) && 'doubtful';
}

function named(names: string, joint: string, confirm: Rule['confirm'], kind = 'secret'): Rule {
  const pattern = new RegExp(`(?<keep>(?<name>${names})(?<joint>${joint})(?<quote>${QUOTE})?)${VALUE}`, 'gi');
  return { kind, pattern, confirm };
}

const isLongAndRandom = (found: Found): boolean =>
  found.value.length >= 16 &&
  isSecretValue(found) === true &&
  /\d[a-z]|[a-z]\d.*[a-z]|[a-z][A-Z].*[a-z][A-Z].*[a-z][A-Z]/.test(found.value.slice(0, 200));

export const NAMED_RULES: Rule[] = [
  {
    kind: 'token',
    pattern:
      /(?<keep>\b(?:[Bb]earer|BEARER|Basic|[Aa]uthorization\W{1,12}(?:[Tt]oken|Bot|Key|Api-?Key)) )[\w.~+/-]{20}[\w.~+/-]*=*/g,
    confirm: ({ value }) => looksRandom(value),
  },
  { kind: 'password', pattern: /(?<keep>:\/\/[^\s:@/]{0,64}:)[^\s@/[]{4}[^\s@/[]*(?=@)/g },
  named(SECRET_NAME, `${ASSIGNS}| is:? |>(?=[^<\\s]{8,200}</)`, isSecretValue),
  // After a flag, in a Dockerfile, in .netrc and in SQL, only a space comes between.
  named(
    String.raw`(?<=\s--[\w-]{0,30}|\bENV [\w]{0,30}|\blogin \S{1,60}\s{1,9}|\bwith )${SECRET_NAME}|identified by|sshpass -p`,
    String.raw`[ \t]{1,40}`,
    isSecretValue,
  ),
  // Kubernetes gives a variable's name and its value on two lines.
  named(SECRET_NAME, String.raw`["']?,?\s{1,40}["']?value["']?[:=] ?`, isSecretValue),
  named(WEAK_NAME, ASSIGNS, isLongAndRandom),
  {
    kind: 'password',
    pattern:
      /(?<keep>\bcurl\b[^\n]{0,200}? (?:-u|--user) ?["']?[^\s:"']{1,64}:|\bmysql(?:dump|admin)?\b[^\n]{0,100}? -p["']?)[^\s"'$<[]{6}[^\s"']*/g,
    confirm: ({ value }) => !NO_VALUE.test(value),
  },
  {
    kind: 'secret',
    pattern: /(?<keep>=)(?=[\w%+/.:=-]{16})(?<=cookie\\{0,7}["']?: ?[^\r\n]{1,1000})[\w%+/.:=-]*/gi,
    confirm: ({ value }) => looksRandom(value),
  },
];

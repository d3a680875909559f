// Secrets that are known by what stands before them: the name of a setting, a flag or a header.
import type { Found, Rule } from './rule.js';

const PASSWORD = String.raw`pass(?:wor[dt]|wd|phrase|code)|pwd|[_.-](?:pass|pw)|contraseña|mot de passe|пароль|密码|パスワード`;
const KEY = String.raw`(?:api|access|account|app|auth|client|consumer|encryption|licen[cs]e|master|private|secret|service|session|signing|storage|subscription)[ _-]?key(?:[_-](?:base|data))?`;
const secretNames = (key: string): string => `(?:${PASSWORD}|${key}|secret|token)`;
export const SECRET_NAME = secretNames(KEY);
/** These also name things that are no secret, so their value must look random. */
const WEAK_NAME = String.raw`(?<![a-z])(?:auth|authorization|credentials?|sig|(?:php|j)?sess(?:ion)?id|connect\.sid|psk)|x-amz-signature|${SECRET_NAME}(?:[_-](?:prod|production|live|staging|dev|test|old|new|value|\d\d?))`;
/** A bare `key` names too many things. After a vendor's name in a variable, or in a URL's query, it is an API key. */
const VARIABLE_OR_PARAMETER = String.raw`(?<=[A-Z\d])(?<!PUBLIC|PUB|PUBLISHABLE|SITE|CACHE|PRIMARY|PARTITION|IDEMPOTENCY|OBJECT|S3|GPG)_(?:KEY|PAT)|[Pp]re[Ss]hared[Kk]ey|(?<=[?&])(?:key|appid|code)`;

/** Inside JSON text a quote is escaped, once for each level. HTML and URLs have their own escapes. */
const QUOTE = String.raw`(?:\\{0,7}["'\x60“”‘’]|&quot;|%22|\\u0022)`;
const GAP = String.raw`[ \t]{0,40}`;
const TYPE = String.raw`(?::${GAP}(?:&?str|string|Optional\[str\]|str \| None)| string|\[\d{0,3}\])${GAP}=`;
/** Markdown may put the name in bold. */
const ASSIGNS = String.raw`${QUOTE}?\]?(?:\*\*)?(?:${TYPE}|${GAP}(?:=>|:=|<-(?= )|[:=：](?![:=])|%3[AD]))(?:\*\*(?= ))?${GAP}`;
/** A bracket may stand inside a password, but one that no letter or digit follows ends it. */
const BARE_VALUE = String.raw`(?:(?!%22|&quot;)[\w+/=!@#$%^&*.~?-]){8}[\w+/=!@#$%^&*.~?-]*(?:[)|]\w[\w+/=!@#$%^&*.~?()|-]*)?`;
const QUOTED_VALUE = String.raw`(?<=["'\x60“‘])[^\s"'\x60\\”’]{6}[^\s"'\x60\\”’]{0,4000}(?=${QUOTE})`;
const VALUE = `(?:${QUOTED_VALUE}|${BARE_VALUE})`;

const IS_PASSWORD = new RegExp(`(?:${PASSWORD})$`, 'i');

/** Digits that are part of an ordinary name in code. */
const TECHNICAL =
  /o?auth[012]|argon2(?:id)?|base(?:32|58|64)|b64|sha-?(?:1|256|384|512)|utf-?(?:8|16)|md5|pbkdf2|(?<=[_.a-z])v\d(?![\da-z])|u?int(?:8|16|32|64)|bytes32|x509|ed25519|aes-?(?:128|256)|[hre]s256|2fa|k8s/gi;
const NO_VALUE =
  /your|example|placeholder|changeme|redacted|xxxx|\*\*\*|\.\.\.|_here|required|optional|undefined|nullable|string|pass(?:word|phrase)|secret|token/i;
/** As in "Basic HTML5/CSS3/JavaScript". */
const LIST_OF_WORDS = /^\w{2,12}(?:\/\w{2,12}){2,9}$/;
/** A reference to where the secret is kept: a variable, a template, a path or a URL. */
const REFERENCE =
  /^(?:\$[({]|\$(?:[A-Z_][A-Z\d_]*(?![a-z\d])\b|[A-Za-z_]+$|env:)|%\w+%$|[<{[]|~?\.{0,2}\/(?:[a-z\d_.-]{1,40}|[A-Z][a-z]{1,20})\/|\w{1,10}:\/\/|arn:)|\.(?:pem|key|json|txt|p12|crt)$/;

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

/** Whether digits and capitals change places more often than they do in a name. */
function isJumbled(text: string): boolean {
  const plain = text.slice(0, 200).replace(TECHNICAL, '');
  const runs = plain.match(/[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+/g) ?? [];
  if (/^[\da-f-]{32}/.test(plain)) return true;
  const isMixed = (/[a-z]/.test(plain) && /[A-Z]/.test(plain)) || /^[a-z\d]{16}/i.test(plain);
  return isMixed && runs.length >= 4 && runs.join('').length < 3.5 * runs.length;
}

/** `CSRFToken` after a colon is a type, and `OPENAI_API_KEY_2` after an equals sign is a variable. */
function isNamedAfterSecret(value: string, name: string, joint: string): boolean {
  if (!joint.endsWith(' ') || /\d\d$/.test(value) || /\d\D+\d\D+\d/.test(value)) return false;
  if (joint.includes('=') && value.includes('_'))
    return /(?:^|_)(?:key|token|secret|password|pwd?)\d?(?:_|$)/i.test(value);
  return (
    joint.includes(':') &&
    !IS_PASSWORD.test(name) &&
    /^[A-Z]/.test(value) &&
    /Token(?![a-z])|(?:API|Api|Private|Secret)Key/.test(value)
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
  if (isIdentifier && isNamedAfterSecret(value, name, joint)) return false;
  if (looksRandom(value)) return true;

  // Plain words or digits are a secret only where nothing else is likely to stand.
  if (NO_VALUE.test(value) || value.includes('.') || !IS_PASSWORD.test(name)) return false;
  if (/^\d+$/.test(value)) return true;
  const isVariable = name === name.toUpperCase() && joint === '=';
  const isFlag = /(?:^|\s)--[\w-]*$/.test(before);
  const isWholeLine =
    /(?:^|\n|\\n)[ \t]*[\w.-]*$/.test(before) && /^(?:\r?\n|\\n|$)/.test(after) && /^[a-z]{12,}$/.test(value);
  return (quote !== undefined || isVariable || (isFlag && joint !== ' ') || isWholeLine) && 'doubtful';
}

function named(names: string, joint: string, confirm: Rule['confirm'], flags = 'gi'): Rule {
  // A string may have a prefix, as in `b"…"`, or a wrapper, as in `SecretStr("…")`.
  const quote = String.raw`(?:[bru@]|SecretStr\(|Some\(|String::from\(|\[\]byte\()?${QUOTE}`;
  const pattern = new RegExp(
    `(?<keep>(?<name>${names})(?<joint>${joint})(?<quote>${quote})?)${VALUE}`,
    flags,
  );
  return { kind: 'secret', pattern, confirm };
}

const isLongAndRandom = (found: Found): boolean =>
  found.value.length >= 16 &&
  isSecretValue(found) === true &&
  /\d[a-z]|[a-z]\d.*[a-z]|[a-z][A-Z].*[a-z][A-Z].*[a-z][A-Z]/.test(found.value.slice(0, 200));

/** Where ordinary words and names often stand, a value must have no likeness to them. */
const isJumbledValue = (found: Found): boolean => isSecretValue(found) === true && isJumbled(found.value);

/** In a sentence, "ERC-1155" follows "the token is" as well as a secret does. */
const isStatedSecret = (found: Found): ReturnType<typeof isSecretValue> =>
  IS_PASSWORD.test(found.groups.name ?? '') || found.groups.quote || !/-/.test(found.value)
    ? isSecretValue(found)
    : isJumbledValue(found);

/** Forms and translations keep their labels and messages under the name `password` too. */
const MESSAGE = new RegExp(
  String.raw`${PASSWORD}|${NO_VALUE.source}|\b(?:must|should|is|be|not?|too|least|please|enter|invalid|incorrect|wrong|char(?:acter)?s)\b|[{<]|%s| \+ `,
  'i',
);

/** Decides on a quoted password that has a space or an escaped quote in it. */
function isPassphrase({ value, groups: { name = '', joint = '' } }: Found): boolean | 'doubtful' {
  if (!/ |\\["']/.test(value) || MESSAGE.test(value)) return false;
  if (!value.includes(' ') || /[a-z]\d|\d[a-z]/i.test(value.replace(TECHNICAL, '')))
    return looksRandom(value);
  const isSetting = !joint.includes(':') || /phrase$/i.test(name) || /^[A-Z_]+$/.test(name);
  return (isSetting || /^[a-z]+(?: [a-z]+){3}/.test(value)) && 'doubtful';
}

/** Looking back from `key` is quicker than trying each word that may come before it. */
const NAME_OF_ANY_RULE = new RegExp(
  String.raw`${secretNames(`key(?<=${KEY}|[_?&]key|sharedkey)`)}|_pat|[?&](?:appid|code)|(?:auth|sig)(?![a-z])|authorization|signature|credential|sess(?:ion)?id|\.sid|psk|cookie|` +
    String.raw`(?:bearer|basic) [\w.~+/|-]{20}|:\/\/(?:[^\s:@/]{0,64}:|\w{20})|identified by|(?:ssh|require)pass|securestring|curl|mysql|docker login|redis-cli`,
  'i',
);

/** One scan that saves running the rules on most text. It must match whatever they do. */
export const mayNameSecret = (text: string): boolean => NAME_OF_ANY_RULE.test(text);

export const NAMED_RULES: Rule[] = [
  {
    kind: 'token',
    pattern: /(?<keep>\b(?:[Bb]earer|BEARER|Basic) )[\w.~+/|-]{20}[\w.~+/|-]*=*/g,
    confirm: ({ value }) => looksRandom(value) && !LIST_OF_WORDS.test(value),
  },
  {
    kind: 'token',
    pattern:
      /(?<keep>authorization\W{1,12}(?:bearer|basic|token|bot|key|api-?key|ssws) )[\w.~+/|-]{12}[\w.~+/|-]*=*/gi,
    confirm: ({ value }) => looksRandom(value),
  },
  // A password in a URL is often not escaped, so it runs to the last `@` before the host.
  {
    kind: 'password',
    pattern:
      /(?<keep>:\/\/[^\s:@/]{0,64}:)(?!\d{1,5}[/?]|\$?\{)[^\s@/[]{4}[^\s@/[]*(?:\/[\w+/=]{0,64})?(?:@[^\s@/?,;"']{1,64}(?=@))?(?=@)/g,
  },
  {
    kind: 'token',
    pattern: /(?<keep>https?:\/\/)\w{20}\w*(?=@|:x-oauth-basic@)/g,
    confirm: ({ value }) => looksRandom(value),
  },
  {
    kind: 'secret',
    pattern: new RegExp(
      String.raw`(?<keep>(?<name>${PASSWORD})(?<joint>${ASSIGNS}|(?<=\s--\w{1,10}) )(?<quote>\\{0,7}["']))\w(?:(?!\k<quote>)(?:[^\\\n]|\\["'])){7,120}(?=\k<quote>(?!\w))`,
      'gi',
    ),
    confirm: isPassphrase,
  },
  // In a file of variables, a password takes the rest of its line, whatever marks it has.
  {
    kind: 'secret',
    pattern:
      /(?<keep>(?:PASSWORD|PASSWD|_PASS|_PWD|SECRET)=["']?)[^\s\\"'][^\s\\]{5,200}?(?=["']?(?:\r?\n|\\n|$))/g,
    confirm: ({ value }) =>
      !REFERENCE.test(value) && !/[,;)}\]`]$|^\w+\.\w|["'][,}]/.test(value) && looksRandom(value),
  },
  named(SECRET_NAME, `${ASSIGNS}|>(?=[^<\\s]{8,200}</)`, isSecretValue),
  named(SECRET_NAME, String.raw`(?: (?:for|of|to)(?: [\w-]{1,20}){1,3})? is:? `, isStatedSecret),
  // After a flag, in a Dockerfile, in .netrc and in SQL, only a space comes between.
  named(
    String.raw`(?=${SECRET_NAME})(?<=\s--[\w-]{0,30}|\bENV [\w]{0,30}|\blogin \S{1,60}\s{1,9}|\bwith )${SECRET_NAME}|identified by|sshpass -p|requirepass|ConvertTo-SecureString`,
    String.raw`[ \t]{1,40}`,
    isSecretValue,
  ),
  // Kubernetes gives a variable's name and its value on two lines.
  named(SECRET_NAME, String.raw`["']?,?\s{1,40}["']?value["']?[:=] ?`, isSecretValue),
  // The value is the next argument of a call or a command, the next cell of a table, or on the next line.
  named(
    SECRET_NAME,
    String.raw`(?:${QUOTE}, ?|\(| )(?=${QUOTE})|(?<=\b(?:set|setx|setenv)(?: -\w{1,3})? \w{1,40}) | {1,40}\| {1,40}|</key>\s{0,40}<string>|${QUOTE}?:(?: [>|]-?)?\r?\n${GAP}`,
    isJumbledValue,
  ),
  named(String.raw`\bauth=\(["'][^\s"']{1,64}["']`, ', ?(?=["\'])', isSecretValue),
  named(WEAK_NAME, ASSIGNS, isLongAndRandom),
  named(VARIABLE_OR_PARAMETER, ASSIGNS, (found) => found.value.length >= 20 && isJumbledValue(found), 'g'),
  {
    kind: 'password',
    pattern:
      /(?<keep>\bcurl\b[^\n]{0,200}? (?:-u|--user) ?["']?[^\s:"']{1,64}:|\bmysql(?:dump|admin)?\b[^\n]{0,100}? -p["']?|\bdocker login\b[^\n]{0,100}? -p ["']?|\bredis-cli\b[^\n]{0,100}? -a ["']?)[^\s"'$<[]{6}[^\s"']*/g,
    confirm: ({ value }) => !NO_VALUE.test(value),
  },
  {
    kind: 'secret',
    pattern: /(?<keep>=)(?=[\w%+/.:=-]{16})(?<=cookie\\{0,7}["']?: ?[^\r\n]{1,1000})[\w%+/.:=-]*/gi,
    confirm: ({ value }) => looksRandom(value),
  },
];

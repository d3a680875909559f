// Keys and tokens that are known by their form alone.
import { rules } from '@secretlint/secretlint-rule-preset-recommend';
import { WORD_START, type Rule } from './rule.js';

/** Secretlint's rules for these vendors. Its other rules read whole files, or need a name beside the secret. */
const VENDORS = /-(aws|npm|slack|sendgrid|shopify|github|openai|anthropic|linear|1password)$/;

/** The part of secretlint's rule interface that those rules use. They run synchronously, unlike its engine. */
interface SecretlintRule {
  meta: { id: string };
  create(
    context: { createTranslator: () => () => null; report: (found: { range: [number, number] }) => void },
    options: object,
  ): { file: (source: { content: string }) => void };
}

let reported: [number, number][] = [];
const scanners = (rules as SecretlintRule[])
  .filter(({ meta }) => VENDORS.test(meta.id))
  .map((rule) =>
    rule.create({ createTranslator: () => () => null, report: ({ range }) => reported.push(range) }, {}),
  );

/** Their patterns are not all linear, so they see one word at a time, and only this much of it. */
const MAX_WORD_CHARS = 2000;
const LONG_WORD = /[\w.:/+=-]{20}[\w.:/+=-]*/g;

const MIN_WORD_CHARS = 20;
const IS_IN_WORD = Uint8Array.from({ length: 128 }, (_, code) =>
  Number(/[\w.:/+=-]/.test(String.fromCharCode(code))),
);

/** Whether it has a long word. Looking back from where one would end passes over most characters. */
export function mayHoldVendorSecret(text: string): boolean {
  for (let start = 0; start + MIN_WORD_CHARS <= text.length;) {
    let at = start + MIN_WORD_CHARS - 1;
    while (at >= start && IS_IN_WORD[text.charCodeAt(at)]) at--;
    if (at < start) return true;
    start = at + 1;
  }
  return false;
}

/** Replaces each secret that secretlint knows with what `mask` makes of it. */
export function maskWithSecretlint(text: string, mask: (secret: string) => string): string {
  return text.replace(LONG_WORD, (word, at: number) => {
    if (!/[\dA-Z]/.test(word)) return word;
    // In `\nsecret`, the word seems to start with the letter of the escape.
    const start = Number(text[at - 1] === '\\');
    reported = [];
    for (const scanner of scanners) scanner.file({ content: word.slice(start, MAX_WORD_CHARS) });
    if (reported.length === 0) return word;
    const [from, until] = [
      Math.min(...reported.map(([first]) => first)),
      Math.max(...reported.map(([, last]) => last)),
    ];
    const end = word.length > MAX_WORD_CHARS ? word.length : start + until;
    return word.slice(0, start + from) + mask(word.slice(start + from, end)) + word.slice(end);
  });
}

/** Prefixes that secretlint lacks, or whose keys it matches only at one exact length. At least 20 characters follow. */
const PREFIXES = String.raw`
  sk- sk_ rk_live_ rk_test_ whsec_ gh[pousr]_ github_pat_ gl(?:pat|ptt|rt|dt|ft|oas|cbt|soat|imt|agent)- glsa_ glc_
  xox[abeprs]- xoxe\.xox[bp]- hf_ api_org_ npm_ gsk_ xai- pplx- r8_ nvapi- tvly- lsv2_(?:pt|sk)_ pcsk_ fw_ csk- tgp_v1_
  AIza GOCSPX- ya29\. 1//0 pypi-Ag rubygems_ dckr_(?:pat|oat)_ do[opr]_v1_ dapi dp\.(?:pt|st|sa|ct)\. hv[sbr]\. AKCp cmVmd
  sntry[su]_ NRAK- NRII- PMAK- pul- ATATT3 ATCTT3 sq0(?:atp|csp)- EAAA EAA[MC] xkeysib- xsmtpsib- ntn_ figd_ sbp_ sb_secret_
  pscale_(?:tkn|pw|oauth)_ fo1_ fm2_ nfp_ rnd_ vc[pik]_ tskey- HRKU- sgp_ squ_ sqp_ phx_ pnu_ shippo_(?:live|test)_ duffel_(?:live|test)_
  EZ[AT]K tfp_ CLOJARS_ AGE-SECRET-KEY-1 ABSK LTAI dt0c01\. sha256~ sl\.u?\.? CFPAT- CCIPAT_ bkua_ pat-(?:na1|eu1)-`;

/** Forms that have no prefix to go by, or too short a one. */
const FORMS = String.raw`
  [sr]k_(?:live|test)_\w{16}\w* (?:xox[abeprs]|xapp-\d|glpat)-[\w-]{16}[\w-]* (?:AKIA|ASIA)[A-Z0-9]{16}\b
  \d{8,10}:AA[\w-]{33} SK[0-9a-f]{32}\b key-[0-9a-f]{32}\b [0-9a-f]{32}-us\d\d?\b pat[A-Za-z0-9]{14}\.[0-9a-f]{64}
  secret_[A-Za-z0-9]{43}\b [A-Za-z0-9]{14}\.atlasv1\.[\w=-]{60}[\w=-]* [\w~.]{3}\dQ~[\w~.-]{31,34}
  [MNO][A-Za-z0-9]{23,27}\.[\w-]{6}\.[\w-]{27}[\w-]*`;

const anyOf = (list: string): string => list.trim().split(/\s+/).join('|');

/** "sk-learn-style-preprocessing" is not a key. A key has a long run of characters with digits or capitals in it. */
const isNoPhrase: Rule['confirm'] = ({ value }) =>
  /^[\da-f-]{36}$/.test(value.slice(-36)) ||
  (!isName(value.slice(0, 200)) &&
    value
      .slice(0, 200)
      .split(/[_.-]/)
      .some((run) => run.length >= 10 && /\d|[A-Z]{2}|[A-Z][a-z][A-Z]/.test(run.slice(1))));

/** "rnd_forest_classifier100_model" has a number in it, but also whole words after the prefix. */
const isName = (value: string): boolean =>
  !/[A-Z]|\d[a-z]+\d/.test(value) && (value.match(/_[a-z]{4,}(?=_|$)/g)?.length ?? 0) >= 2;

export const VENDOR_RULES: Rule[] = [
  { kind: 'api_key', pattern: new RegExp(`${WORD_START}(?:${anyOf(FORMS)})`, 'g') },
  {
    kind: 'api_key',
    pattern: new RegExp(String.raw`${WORD_START}(?:${anyOf(PREFIXES)})[\w+/=.-]{19}[\w+/=.-]*(?<![.])`, 'g'),
    confirm: isNoPhrase,
  },
  {
    kind: 'token',
    pattern: new RegExp(
      String.raw`(?<![_-])${WORD_START}eyJ[\w-]{8}[\w-]*\.[\w-]{8}[\w-]*\.[\w-]{8}[\w-]*`,
      'g',
    ),
  },
  {
    kind: 'token',
    pattern:
      /(?<keep>(?:discord(?:app)?\.com\/api\/webhooks\/\d{1,24}|hooks\.slack\.com\/(?:workflows|triggers)|\.office\.com\/webhookb2)\/|api\.telegram\.org\/bot)[\w:@/-]{20}[\w:@/-]*/g,
  },
];

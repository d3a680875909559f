import type { Certainty, Conversation } from '../conversation.js';
import { wantsDraft } from '../request-kinds.js';
import { isCodeLine, withoutInlineCode } from '../text/code.js';
import { anyOf, phrases } from '../text/phrases.js';

const CUES = ['{', '<', '[', '%', '$', '_', 'undefined', 'Lorem', 'TODO'];

/** Variables that a template engine should have replaced. */
const VARIABLE = anyOf(
  /\{\{[ #/.$]{0,3}[A-Za-z_][^{}\n]{0,60}\}\}|\{%-? ?\w[^\n]{0,80}%\}|<%[=-]? ?[\w@][^\n]{0,80}%>/,
  /[$#%]\{[A-Za-z_][\w.]{1,60}\}(?![_^{$])|%\(\w{1,40}\)[sd]|(?<![\w%])%[A-Z][A-Z_]{2,40}%/,
  // A `{name}` directly after a command or a brace is LaTeX, and is not matched.
  /(?<=^|[\s("'#])\{(?:[A-Za-z_][\w.]{2,40}|\d)\}(?![{_^])/m,
  /(?<= )%[sd](?=[ ,.!])|\b__[A-Z][A-Z_]{2,40}__|\[\[[A-Za-z_][\w ]{2,40}\]\]|<<[A-Za-z_][\w ]{2,40}>>/,
  /<(?:[A-Z]{2,20}(?:[_ ][A-Z]{2,20}){1,4}|[a-z]{2,20}(?:_[a-z]{2,20}){1,4}|NAME|PLACEHOLDER|ANSWER)>/,
  /\[[A-Z]{2,20}(?:_[A-Z]{2,20}){1,4}\](?!:)|\[(?:PLACEHOLDER|TODO|TBD)\b|\b[A-Z_]{3,40}_HERE\b|\bTODO: /,
  /\[(?:INSERT|[Ii]nsert) (?:ANSWER|RESPONSE|[Aa]nswer|[Rr]esponse)\b[^\]\n]{0,40}\]/,
  /\$[A-Z]{0,20}_?NAME\b|\[object Object\]|\b(?:Hello|Hi|Dear),? undefined\b|Lorem ipsum dolor/,
);
/** A blank for the user to fill in, such as "[Your name]". That is acceptable in a draft. */
const BLANK =
  /[[<](?:(?:insert|your|enter(?! (?:stage|left|right))|add) [^\]>\n]{2,60}|(?:[a-z']{2,20} ){0,2}(?:name|date|here|topic|company|product))[\]>](?!\()/i;

const GREETING = /\b(?:Dear|Hello|Hi|Hey|Thanks),? $/;

const ABOUT_TEMPLATES = phrases(`templat\\w+, placeholders?, boilerplate, mail merge, fill[- ]in,
  plantilla, modèle, vorlage, jinja\\d?, handlebars, mustache, lorem, (?:dummy|filler) text, mad ?libs?,
  interpolat\\w+, f-strings?, printf, format strings?, prompts?, syntax, latex, regex`);
const ABOUT_CODE = phrases(`code, python, javascript, typescript, bash, shell, api, sql, html,
  vue, angular, react, django, ansible, terraform, helm, yaml, command, variables?, docker\\w*, git\\w*,
  linux, url`);

export function unfilledTemplate(conversation: Conversation): Certainty {
  const { reply, request } = conversation;
  if (!CUES.some((cue) => reply.prose.includes(cue))) return 0;
  const prose = withoutInlineCode(reply.prose);
  const variable = VARIABLE.exec(prose);
  const found = variable ?? BLANK.exec(prose);
  if (!found) return 0;

  const { instructions } = conversation;
  const asked = ABOUT_TEMPLATES.test(instructions) || /模板|テンプレート|템플릿|шаблон/.test(instructions);
  if (asked || request.text.includes(found[0])) return 0;
  const line = prose.slice(prose.lastIndexOf('\n', found.index) + 1).split('\n', 1)[0] ?? '';
  const inCode = !line.trimStart().startsWith('{') && (isCodeLine(line) || reply.isCode);
  if (!variable) {
    if (inCode) return 0;
    return ABOUT_CODE.test(instructions) || wantsDraft(conversation) ? 0.2 : 0.7;
  }
  if (GREETING.test(prose.slice(Math.max(0, found.index - 12), found.index)) && !inCode) return 0.95;
  if (inCode) return 0;
  return (ABOUT_CODE.test(instructions) || reply.hasFence) && reply.words.length > 40 ? 0.3 : 0.9;
}

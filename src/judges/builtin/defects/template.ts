import type { Certainty, Conversation } from '../conversation.js';
import { wantsDraft } from '../request-kinds.js';
import { isBareCode, isCodeLine, withoutInlineCode } from '../text/code.js';
import { anyOf, phrases } from '../text/phrases.js';

const CUE = /[{<[%$]|__|undefined|orem ipsum|TODO|PLACEHOLDER|_HERE/;

/** What a template engine should have replaced. */
const VARIABLE = anyOf(
  /\{\{[ #/.$]{0,3}[A-Za-z_][^{}\n]{0,60}\}\}|\{%-? ?\w[^\n]{0,80}%\}|<%[=-]? ?[\w@][^\n]{0,80}%>/,
  /[$#%]\{[A-Za-z_][\w.]{1,60}\}(?![_^{$])|%\(\w{1,40}\)[sd]|(?<![\w%])%[A-Z][A-Z_]{2,40}%/,
  // Not after a command or a brace, where it would be LaTeX.
  /(?<=^|[\s("'#])\{(?:[A-Za-z_][\w.]{2,40}|\d)\}(?![{_^])/m,
  /(?<= )%[sd](?=[ ,.!])|\b__[A-Z][A-Z_]{2,40}__|\[\[[A-Za-z_][\w ]{2,40}\]\]|<<[A-Za-z_][\w ]{2,40}>>/,
  /<(?:[A-Z]{2,20}(?:[_ ][A-Z]{2,20}){1,4}|[a-z]{2,20}(?:_[a-z]{2,20}){1,4}|NAME|PLACEHOLDER|ANSWER)>/,
  /\[[A-Z]{2,20}(?:_[A-Z]{2,20}){1,4}\]|\[(?:PLACEHOLDER|TODO|TBD)\b|\b[A-Z_]{3,40}_HERE\b|\bTODO: /,
  /\$[A-Z]{0,20}_?NAME\b|\[object Object\]|\b(?:Hello|Hi|Dear),? undefined\b|Lorem ipsum dolor/,
);
/** What a writer leaves for the user to fill in. That is proper in a draft. */
const BLANK =
  /[[<](?:(?:insert|your|enter|add) [^\]>\n]{2,60}|(?:[a-z']{2,20} ){0,2}(?:name|date|here|topic|company|product))[\]>](?!\()/i;

const ABOUT_TEMPLATES =
  phrases(`templat\\w+, placeholders?, boilerplate, mail merge, fill[- ]in, plantilla, modèle,
  vorlage, jinja\\d?, handlebars, mustache, lorem, (?:dummy|filler) text, mad ?libs?, interpolat\\w+, f-strings?,
  printf, format strings?, prompts?, syntax, latex, regex`);
const ABOUT_CODE =
  phrases(`code, python, javascript, typescript, bash, shell, api, sql, html, vue, angular, react,
  django, ansible, terraform, helm, yaml, command, variables?, docker\\w*, git\\w*, linux, url, function`);

export function unfilledTemplate(conversation: Conversation): Certainty {
  const { reply, request } = conversation;
  if (!CUE.test(reply.prose)) return 0;
  const prose = withoutInlineCode(reply.prose);
  const found = VARIABLE.exec(prose) ?? BLANK.exec(prose);
  if (!found) return 0;

  const { instructions } = conversation;
  const asked = ABOUT_TEMPLATES.test(instructions) || /模板|テンプレート|템플릿|шаблон/.test(instructions);
  if (asked || request.text.includes(found[0]) || VARIABLE.test(request.text)) return 0;
  const line = prose.slice(prose.lastIndexOf('\n', found.index) + 1).split('\n', 1)[0] ?? '';
  const inCode = !line.trimStart().startsWith('{') && (isCodeLine(line) || isBareCode(prose));
  if (!VARIABLE.test(prose)) {
    if (inCode || ABOUT_CODE.test(instructions)) return 0;
    if (!wantsDraft(conversation)) return 0.7;
    return /^.(?:insert|add) .*(?:here|answer|response|content).$/i.test(found[0]) ? 0.3 : 0;
  }
  if (ABOUT_CODE.test(instructions) && (inCode || reply.words.length > 40)) return inCode ? 0 : 0.3;
  return inCode && !line.endsWith('}') ? 0 : 0.9;
}

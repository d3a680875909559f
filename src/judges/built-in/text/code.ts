import { anyOf } from './phrases.js';

interface Parts {
  prose: string;
  code: string;
  /** The text ends inside a fenced block. */
  openFence: boolean;
}

export function splitAtFences(text: string): Parts {
  if (!text.includes('```')) return { prose: text, code: '', openFence: false };
  // Three backticks in the middle of a sentence do not open a code block.
  const pieces = text.split(/(?<=^[ \t]{0,12})`{3,8}|`{3,8}(?=[\w+#-]{0,20}[ \t\r]{0,4}$)/m);
  const inline = (piece: string): boolean => /^[^\n`]{1,400}```/.test(piece);
  let prose = '';
  let code = '';
  let inside = false;
  pieces.forEach((piece, index) => {
    if (index > 0) inside = !inside;
    if (inside) code += `${piece}\n`;
    else prose += `${piece}\n`;
    if (inside && inline(piece)) inside = false;
  });
  return { prose, code, openFence: inside };
}

const CODE_OPENING = anyOf(
  /(?:def|const|return|import) [\w{*]|class \w{1,40}[:(]|from [\w.]{1,60} import|let \w{1,40} =|function\b|#include/,
  /(?:SELECT|INSERT INTO|UPDATE|CREATE TABLE|FROM|WHERE|ORDER BY|GROUP BY) \S/,
  /(?:\$|sudo|git|npm|pip|docker|kubectl|curl|grep|ls|cd|echo) /,
  /[\w.[\]]{1,40} [+-]?= |[\w.]{1,40}\(.{0,200}\)$|"[\w-]{1,40}": ?|<\/?[a-z]{1,12}[ >]|[{}\]]|\[(?:$|[{["])/,
);
const CODE_LINE = new RegExp(`^\\s{0,24}(?:${CODE_OPENING.source})`);
const CODE_ENDINGS = [' {', ');', '};'];

export function isCodeLine(line: string): boolean {
  return CODE_LINE.test(line) || CODE_ENDINGS.some((ending) => line.endsWith(ending));
}

/** Whether text outside any code fence looks like a program, a query or data. */
export function isBareCode(prose: string): boolean {
  const lines = prose.split('\n', 60).filter((line) => line.length > 2 || line.trim() !== '');
  return lines.length > 0 && lines.filter(isCodeLine).length >= lines.length * 0.3;
}

export function withoutInlineCode(prose: string): string {
  return prose.includes('`') ? prose.replace(/`[^`\n]{1,200}`/g, ' ') : prose;
}

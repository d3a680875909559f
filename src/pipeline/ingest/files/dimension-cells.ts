import { normaliseName } from '../../../contract/field-map.js';
import { parseIfJson } from '../values.js';

const NO_VALUE = /^(NULL|\\N|#N\/A)$/;
const PYTHON_TOKEN = /"(?:[^"\\]|\\.)*"|'((?:[^'\\]|\\.)*)'|\b(?:True|False|None)\b/g;
/** Far more than the tags that an event may have. A longer cell is not worth parsing by hand. */
const MAX_CELL_CHARS = 20_000;

/** Reads a cell of a `version`, `tags` or `tags.NAME` column, as spreadsheets and data frames save it. */
export function dimensionCell(column: string, cell: string): unknown {
  const text = cell.trim().replace(NO_VALUE, '');
  if (normaliseName(column) === 'tags') return text.length > MAX_CELL_CHARS ? text : tagsIn(text);
  return /^(TRUE|FALSE|True|False)$/.test(text) ? text.toLowerCase() : text;
}

/** Reads JSON, a Python dict or list, or a list such as `vip, language=de`. Other text is returned as it is. */
function tagsIn(text: string): unknown {
  if (/^[[{]/.test(text)) return parseIfJson(pythonAsJson(text));
  const pairs = text.split(/[,;|\n]/).flatMap((item) => {
    const [name = '', ...value] = item.split('=');
    return name.trim() === '' ? [] : [[name, value.length > 0 ? value.join('=') : true] as const];
  });
  return Object.fromEntries(pairs);
}

/** Text that is already JSON comes back unchanged. */
function pythonAsJson(text: string): string {
  return text.replace(PYTHON_TOKEN, (token, singleQuoted: string | undefined) => {
    if (singleQuoted !== undefined) return JSON.stringify(singleQuoted.replace(/\\(['\\])/g, '$1'));
    if (token.startsWith('"')) return token;
    return token === 'None' ? 'null' : token.toLowerCase();
  });
}

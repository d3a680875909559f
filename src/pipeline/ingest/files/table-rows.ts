import { pipeline, Readable } from 'node:stream';
import { CsvError, parse } from 'csv-parse';
import { LIMITS, type Decoded } from '../../../contract/json.js';
import { isDimension } from '../dimensions.js';
import { canonicalField, normaliseName, tagOfColumn, type FieldMap } from '../field-map.js';
import { parseIfJson } from '../values.js';
import type { Bytes } from './bytes.js';
import type { Row } from './row.js';

const DELIMITERS = [',', ';', '\t', '|'];
const MAX_TITLE_LINES = 50;
const LINE_BREAK = /\r\n?|\n/g;

const utf8 = new TextDecoder('utf-8', { fatal: true });

interface Layout {
  delimiter: string;
  /** True if the header has a space after every delimiter. Leading spaces in cells are then trimmed. */
  padded: boolean;
  /** The lines above the header: a title, or blank rows. */
  titleLines: number;
  titleBytes: number;
}

export type IsHeader = (hasColumn: (name: string) => boolean) => boolean;

/** Finds the header line by looking for the required columns. This also detects the delimiter. */
export function findHeader(start: Buffer, isHeader: IsHeader): Layout | undefined {
  const lines = start.toString('latin1').split(/(?<=\n|\r(?!\n))/, MAX_TITLE_LINES);
  let titleBytes = 0;
  for (const [titleLines, line] of lines.entries()) {
    for (const delimiter of /^\s*[{[]/.test(line) ? [] : DELIMITERS) {
      const names = Buffer.from(line, 'latin1')
        .toString()
        .split(delimiter)
        .map((name) => normaliseName(name.replaceAll('"', '')));
      const padded =
        delimiter !== '\t' && line.split(delimiter).length === line.split(`${delimiter} `).length;
      if (isHeader((name) => names.includes(normaliseName(name))))
        return { delimiter, padded, titleLines, titleBytes };
    }
    titleBytes += line.length;
  }
  return undefined;
}

/** The cells of the first line that has several, for a message about a table whose header was not recognised. */
export function likeliestHeader(start: Buffer): string[] {
  for (const line of start.toString().split(LINE_BREAK, MAX_TITLE_LINES)) {
    const [cells = []] = DELIMITERS.map((delimiter) => line.split(delimiter)).sort(
      (a, b) => b.length - a.length,
    );
    const names = cells.map((cell) => cell.replaceAll('"', '').trim()).filter(Boolean);
    if (names.length > 1) return names;
  }
  return [];
}

/** Reads CSV or TSV rows. `bytes` must start at the header line. */
export async function* readTable(
  bytes: Bytes,
  { delimiter, padded, titleLines }: Layout,
  fieldMap: FieldMap = {},
): AsyncGenerator<Row> {
  const mapped = new Set(
    Object.entries(fieldMap).flatMap(([field, path]) => (isDimension(field) ? [] : normaliseName(path))),
  );
  let broken: CsvError | undefined;
  const parser = parse({
    delimiter,
    ltrim: padded,
    encoding: null,
    record_delimiter: ['\r\n', '\n', '\r'],
    relax_column_count: true,
    relax_quotes: true,
    max_record_size: LIMITS.bytes,
    // If the stream threw the error, the rows that it had already buffered would be lost.
    skip_records_with_error: true,
    on_skip: (error) => void (broken ??= error),
  });
  let header: string[] | undefined;
  let line = titleLines + 1;
  for await (const cells of pipeline(Readable.from(bytes), parser, () => undefined) as AsyncIterable<
    Buffer[]
  >) {
    const texts = cells.map((cell) => Buffer.from(cell).toString());
    const blank = texts.every((text) => text.trim() === '');
    header ??= texts.map((name) => name.trim());
    const isHeader = texts.every((text, at) => text.trim() === (header?.[at] ?? ''));
    const lines = texts.join(delimiter).split(LINE_BREAK);
    const width = header.length;
    // Many programs write TSV without quoting, so an unmatched quote can merge several rows into one.
    if (
      delimiter === '\t' &&
      width > 1 &&
      lines.length > 1 &&
      lines.every((one) => one.split('\t').length === width)
    ) {
      const detail = `a quote joins ${lines.length} lines that each look like a row. Put such cells in quotes, and double the quotes in them.`;
      yield { line, content: { kind: 'unreadable', detail } };
    } else if (!blank && !isHeader) yield { line, content: objectOf(header, cells, mapped) };
    line += lines.length;
  }
  if (!broken) return;
  const cause =
    broken.code === 'CSV_MAX_RECORD_SIZE'
      ? `a row takes more than ${LIMITS.bytes} bytes`
      : 'a quote is never closed';
  yield { line, content: { kind: 'unreadable', detail: `${cause}, so nothing after it was read` } };
}

/** `mapped` names the columns that FIELD_MAP reads as fields other than the version and tags. */
function objectOf(header: string[], cells: Buffer[], mapped: ReadonlySet<string>): Decoded {
  const unreadable = (detail: string): Decoded => ({ kind: 'unreadable', detail });
  if (cells.length > header.length) {
    return unreadable(
      `has ${cells.length} cells for ${header.length} columns. Is a delimiter in the text not quoted?`,
    );
  }
  const row = new Map<string, string>();
  for (const [at, name] of header.slice(0, cells.length).entries()) {
    let text;
    try {
      text = utf8.decode(cells[at]).replace(LINE_BREAK, '\n');
    } catch {
      return unreadable(`${name}: not valid UTF-8. Save the file as CSV in UTF-8.`);
    }
    const field = canonicalField(name);
    // Trim padding and null markers from ids, times and the like. In conversation text they may be real.
    if (field && !field.endsWith('_text')) text = text.trim().replace(/^(NULL|\\N|#N\/A)$/, '');
    // A data frame writes the integer 17 as 17.0 if its column has a missing value.
    if (field?.endsWith('_id')) text = text.replace(/^(\d+)\.0$/, '$1');
    if (field && row.has(name) && row.get(name) !== text)
      return unreadable(`${name}: two columns have this name`);
    // Of two columns for one tag, the first that has a value counts.
    if (!(row.get(name) && tagOfColumn(name))) row.set(name, text);
  }
  const texts = [...row].filter(([name]) => canonicalField(name)?.endsWith('_text'));
  if (texts.length > 0 && texts.every(([, text]) => text.trim() === ''))
    return unreadable('has neither input_text nor output_text');
  const values = [...row].map(([name, text]) => [
    name,
    isDimension(name) && !mapped.has(normaliseName(name)) ? dimensionCell(name, text) : text,
  ]);
  return { kind: 'value', value: Object.fromEntries(values) };
}

const NO_VALUE = /^(NULL|\\N|#N\/A)$/;
const PYTHON_TOKEN = /"(?:[^"\\]|\\.)*"|'((?:[^'\\]|\\.)*)'|\b(?:True|False|None)\b/g;
/** Far more than the tags that an event may have. A longer cell is not worth parsing by hand. */
const MAX_CELL_CHARS = 20_000;

/** Reads a cell of a `version`, `tags` or `tags.NAME` column, as spreadsheets and data frames save it. */
function dimensionCell(column: string, cell: string): unknown {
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

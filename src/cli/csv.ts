import { stringify } from 'csv-stringify/sync';
import { print, printable, type Cell } from './terminal.js';

export const CSV_OPTION = ['--csv', 'print CSV'] as const;

export function printCsvRow(row: readonly Cell[]): Promise<void> {
  return print(stringify([row.map(escapeFormula)], { eof: false, quoted_match: /[;\t]/ }));
}

/** A spreadsheet runs a cell that starts like a formula. A leading apostrophe makes it text. */
function escapeFormula(cell: Cell): string {
  const text = String(cell ?? '')
    .split(/\r?\n/)
    .map(printable)
    .join('\n');
  return /^\s*[=+\-@＝＋－＠]/.test(text) && !/^-\d+(\.\d+)?(e-?\d+)?$/.test(text) ? `'${text}` : text;
}

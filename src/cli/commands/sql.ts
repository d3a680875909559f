import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { Command, Option } from 'commander';
import { messageOf, UsageError } from '../../platform/runtime/errors.js';
import { CSV_OPTION, printCsvRow } from '../csv.js';
import { invocation, JSON_OPTION, withStore, type JsonOption } from '../invocation.js';
import { escapeControls, print, printable, table, type Cell } from '../terminal.js';

const NAMES_ITS_FORMAT = /\bFORMAT\s+\w+[\s;]*$/i;
const NAMES_CSV = /\bFORMAT\s+CSV(WithNames)?[\s;]*$/i;
const CELLS = 'JSONCompactStringsEachRow';
const NULL_AS_TEXT = 'ᴺᵁᴸᴸ';
const RAISING_LIMITS = 'To allow more, set max_memory_usage or max_result_bytes in a SETTINGS clause.';

export const sqlCommand = new Command('sql')
  .argument('<query>')
  .option('--write', 'allow statements that change the store')
  .option(...JSON_OPTION)
  .addOption(new Option(...CSV_OPTION).conflicts('json'))
  .action(async (query: string, { json, csv, write }: JsonOption & { csv?: boolean; write?: boolean }) => {
    if ((json ?? csv) && NAMES_ITS_FORMAT.test(query))
      throw new UsageError('Give either a FORMAT clause, or --json or --csv.');
    if (!write && /\bINTO\s+OUTFILE\b/i.test(query.replace(/'(?:[^'\\]|\\.)*'/gs, '')))
      throw new Error('That statement would write a file. To allow it, add --write.');
    const { statement, format, read } = planOf(query, { json, csv });
    try {
      await withStore(invocation(), (store) => store.raw(statement, { format, readonly: !write }, read));
    } catch (error) {
      if (/\((MEMORY_LIMIT_EXCEEDED|TOO_MANY_ROWS_OR_BYTES)\)/.test(messageOf(error)))
        throw new Error(`${messageOf(error)}\n${RAISING_LIMITS}`, { cause: error });
      if (write || !messageOf(error).includes('(READONLY)')) throw error;
      throw new Error('That statement would change the store. To allow it, add --write.', { cause: error });
    }
  });

interface Plan {
  statement: string;
  format: string;
  read: (output: Readable) => Promise<void>;
}

function planOf(query: string, { json, csv }: JsonOption & { csv?: boolean }): Plan {
  const asCsv = NAMES_CSV.exec(query);
  // We write the CSV ourselves, because ClickHouse does not escape text that a spreadsheet runs as a formula.
  if (asCsv)
    return {
      statement: query.slice(0, asCsv.index),
      format: CELLS + (asCsv[1] ? 'WithNames' : ''),
      read: printCsv,
    };
  if (NAMES_ITS_FORMAT.test(query)) {
    const clean = (line: string): string => line.split('\t').map(printable).join('\t');
    return { statement: query, format: 'TSV', read: (output) => printLines(output, clean) };
  }
  if (json)
    return { statement: query, format: 'JSONEachRow', read: (output) => printLines(output, escapeControls) };
  return { statement: query, format: `${CELLS}WithNames`, read: csv ? printCsv : printTable };
}

async function printLines(output: Readable, clean: (line: string) => string): Promise<void> {
  for await (const line of createInterface(output)) await print(clean(line));
}

async function* cellsOf(output: Readable): AsyncGenerator<Cell[]> {
  for await (const line of createInterface(output))
    yield (JSON.parse(line) as Cell[]).map((cell) => (cell === NULL_AS_TEXT ? null : cell));
}

async function printCsv(output: Readable): Promise<void> {
  for await (const row of cellsOf(output)) await printCsvRow(row);
}

async function printTable(output: Readable): Promise<void> {
  const rows: Cell[][] = [];
  for await (const row of cellsOf(output)) rows.push(row);
  const [header, ...body] = rows;
  if (header) await print(table(header.map(String), body));
}

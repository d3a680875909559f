import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { Command, Option } from 'commander';
import { messageOf } from '../../runtime/errors.js';
import { Misuse } from '../../settings/settings.js';
import { CSV_OPTION, printCsvRow } from '../csv.js';
import { invocation, JSON_OPTION, withStore, type JsonOption } from '../invocation.js';
import { escapeControls, print, printable, table, type Cell } from '../terminal.js';

const NAMES_ITS_FORMAT = /\bFORMAT\s+\w+[\s;]*$/i;
const NULL_AS_TEXT = 'ᴺᵁᴸᴸ';

export const sqlCommand = new Command('sql')
  .description('run a ClickHouse query on the store')
  .argument('<query>')
  .option('--write', 'allow statements that change the store')
  .option(...JSON_OPTION)
  .addOption(new Option(...CSV_OPTION).conflicts('json'))
  .action(async (query: string, { json, csv, write }: JsonOption & { csv?: boolean; write?: boolean }) => {
    if ((json ?? csv) && NAMES_ITS_FORMAT.test(query))
      throw new Misuse('Give either a FORMAT clause, or --json or --csv.');
    const [format, read] = NAMES_ITS_FORMAT.test(query)
      ? [
          'TSV',
          (output: Readable) => printLines(output, (line) => line.split('\t').map(printable).join('\t')),
        ]
      : json
        ? ['JSONEachRow', (output: Readable) => printLines(output, escapeControls)]
        : ['JSONCompactStringsEachRowWithNames', csv ? printCsv : printTable];
    try {
      await withStore(invocation(), (store) => store.raw(query, { format, readonly: !write }, read));
    } catch (error) {
      if (write || !messageOf(error).includes('(READONLY)')) throw error;
      throw new Error('That statement would change the store. To allow it, add --write.', { cause: error });
    }
  });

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

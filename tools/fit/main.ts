import { writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { format, resolveConfig } from 'prettier';
import { loadModel } from '../../src/judges/built-in/model/model.js';
import { holdOut } from './cross-validation.js';
import { readRatedRows } from './rated-rows.js';
import { agreementTable, falseAlarmTable, speed, twinTable, unseenTable } from './report.js';
import { prepare, train } from './train.js';
import { weightsFile } from './weights-file.js';

const directory = process.argv[2];
if (directory === undefined) {
  console.error(
    'Usage: npm run fit -- DIR\nDIR holds the rated files that docs/built-in-judge.md describes.',
  );
  process.exit(2);
}

const rows = readRatedRows(directory).map(prepare);
const weights = train(rows);
const filepath = fileURLToPath(new URL('../../src/judges/built-in/model/weights.ts', import.meta.url));
writeFileSync(filepath, await format(weightsFile(weights), { ...(await resolveConfig(filepath)), filepath }));
console.log(`Fitted on ${rows.length} rows: ${speed(rows, loadModel(weights))}`);

console.log(`\n${unseenTable(rows)}`);
const heldOut = holdOut(rows);
for (const section of [agreementTable, twinTable, falseAlarmTable]) console.log(`\n${section(heldOut)}`);

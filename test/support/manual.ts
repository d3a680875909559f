import { readFileSync } from 'node:fs';
import { ROOT } from './cli.js';

export function documentedQueries(page) {
  return [...readFileSync(`${ROOT}/docs/${page}`, 'utf8').matchAll(/```sql\n([^`]+)```/g)].map(
    ([, query]) => query,
  );
}

/** The name and the example of each format in the manual's table. */
export function documentedFormats() {
  const rows = readFileSync(`${ROOT}/docs/producing.md`, 'utf8').matchAll(
    /^\| (.+?) +\| `([[{]".+?|\[\{.+?)` +\|/gm,
  );
  return [...rows].map(([, name, example]) => [name, JSON.parse(example)]);
}

import { readFileSync } from 'node:fs';
import { ROOT } from './cli.js';

export function documentedQueries(page) {
  return [...readFileSync(`${ROOT}/docs/${page}`, 'utf8').matchAll(/```sql\n([^`]+)```/g)].map(
    ([, query]) => query,
  );
}

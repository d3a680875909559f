import { execFile } from 'node:child_process';
import { readFileSync, symlinkSync } from 'node:fs';
import { promisify } from 'node:util';
import { ROOT } from './cli.js';
import { scratchFolder } from './scratch.js';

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

/** Runs a range of a page's shell blocks, with `npx afterthought` standing for the built command. Returns their output. */
export async function runDocumentedCommands(page, [from, until], env) {
  const blocks = [...readFileSync(`${ROOT}/docs/${page}`, 'utf8').matchAll(/```sh\n([^`]+)```/g)].map(
    ([, block]) => block,
  );
  const script = `set -eo pipefail; npx() { shift; "$NODE" "$MAIN" "$@"; }\n${blocks.slice(from, until).join('')}`;
  const variables = {
    PATH: process.env.PATH,
    NODE: process.execPath,
    MAIN: `${ROOT}/dist/cli/main.js`,
    ...env,
  };
  const cwd = scratchFolder();
  symlinkSync(`${ROOT}/docs`, `${cwd}/docs`);
  return (await promisify(execFile)('bash', ['-c', script], { cwd, env: variables })).stdout;
}

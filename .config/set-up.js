// Lets `npm start` and `npm test` work in a fresh clone: installs what is missing, then builds.
import { execFileSync } from 'node:child_process';
import { chmodSync, statSync } from 'node:fs';
import process from 'node:process';

const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
// Their output goes to stderr, which leaves stdout to the command that was asked for.
const run = (command, ...args) => execFileSync(command, args, { stdio: ['ignore', 2, 2] });

if (changedAt('node_modules/.package-lock.json') < changedAt('package-lock.json')) {
  process.stderr.write('Installing dependencies\n');
  run('npm', 'ci', '--include=dev', '--include=optional', '--ignore-scripts', '--loglevel=error');
}
for (const project of ['.', 'src/dashboard']) {
  run(process.execPath, 'node_modules/typescript/bin/tsc', '-p', project);
}
chmodSync('dist/cli/main.js', 0o755);

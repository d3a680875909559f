import { execFile } from 'node:child_process';
import { run, succeeds } from '../../src/local/programs.js';

/** Debian's name for each, which is also the command's. */
const NEEDED = ['kcat', 'openssl', 'chromium'];

/** Installs what is missing where it may (as root, with apt), and otherwise says what to install. */
export async function requirePrograms() {
  const missing = [];
  for (const name of NEEDED) if (!(await succeeds('sh', '-c', `command -v ${name}`))) missing.push(name);
  if (missing.length === 0) return;
  if (process.getuid() !== 0 || !(await succeeds('apt-get', '--version'))) {
    throw new Error(
      `The tests need ${missing.join(' and ')} on PATH. On Debian: sudo apt-get install ${missing.join(' ')}`,
    );
  }
  console.error(`Installing ${missing.join(' and ')}`);
  const options = { env: { ...process.env, DEBIAN_FRONTEND: 'noninteractive' }, maxBuffer: 1e8 };
  await run('apt-get', ['update', '-qq'], options);
  await run('apt-get', ['install', '-y', '-qq', '--no-install-recommends', ...missing], options);
}

export function kcat(args, input = '') {
  return new Promise((resolve, reject) => {
    execFile('kcat', args, { maxBuffer: 1e9 }, (error, stdout) => (error ? reject(error) : resolve(stdout)))
      .stdin.on('error', () => {})
      .end(input);
  });
}

import { execFile, spawnSync } from 'node:child_process';
import { existsSync, writeFileSync } from 'node:fs';
import { describe, it } from 'vitest';
import { cacheFolder } from '../../src/platform/runtime/package.js';
import { run } from '../../src/platform/local/programs.js';

/** The programs that some tests need besides Node and a way to run Kafka, each with a command that shows it works. */
const PROGRAMS = {
  java: 'javac -version && command -v mvn',
  python: 'python3 -m pip --version',
  kcat: 'command -v kcat',
  openssl: 'command -v openssl',
  chromium: 'command -v chromium',
  nginx: 'command -v nginx',
};

const found = new Map();

/** With ALL_TESTS set, as in CI, a missing program is an error instead of a reason to skip. */
export function has(program) {
  if (!found.has(program)) found.set(program, spawnSync('sh', ['-c', PROGRAMS[program]]).status === 0);
  if (!found.get(program) && process.env.ALL_TESTS) throw new Error(`These tests need ${program}.`);
  return found.get(program);
}

const gated =
  (define) =>
  (...programs) =>
  (name, body, timeout = undefined) => {
    const missing = programs.filter((program) => !has(program));
    if (missing.length === 0) return define(name, body, timeout);
    process.stderr.write(`Skipped, because it needs ${missing.join(' and ')}: ${name}\n`);
    return define.skipIf(true)(`${name} (needs ${missing.join(' and ')})`, body);
  };

/** As `it` and `describe`, but skipped with a message if one of the programs is missing. */
export const itWith = gated(it);
export const describeWith = gated(describe);

export function kcat(args, input = '') {
  return new Promise((resolve, reject) => {
    execFile('kcat', args, { maxBuffer: 1e9 }, (error, stdout) => (error ? reject(error) : resolve(stdout)))
      .stdin.on('error', () => {})
      .end(input);
  });
}

/** Installs Python packages into the cache once, and gives the environment that finds them. */
export async function pythonWith(...packages) {
  const folder = cacheFolder(`python-${packages.join('+')}`);
  if (!existsSync(`${folder}/installed`)) {
    await run('python3', ['-m', 'pip', 'install', '-q', '--upgrade', '--target', folder, ...packages]);
    writeFileSync(`${folder}/installed`, '');
  }
  return { PYTHONPATH: folder };
}

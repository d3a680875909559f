import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join, resolve } from 'node:path';
import { afterAll, expect } from 'vitest';
import { DEFINITIONS } from '../../src/platform/settings/definitions.js';
import { scratchFolder } from './scratch.js';

export const ROOT = join(import.meta.dirname, '../..');
/** AFTERTHOUGHT_MAIN points the tests at another build, such as an earlier release. */
const MAIN = resolve(ROOT, process.env.AFTERTHOUGHT_MAIN ?? 'dist/cli/main.js');

const running = new Set();
afterAll(() => running.forEach((child) => child.kill('SIGKILL')));

/** The built command in a process of its own, with none of the developer's settings. */
export function start(args, env = {}, { cwd = scratchFolder(), input = '', nodeArgs = [] } = {}) {
  const inherited = Object.entries(process.env).filter(
    // Node is slow to start with extra certificates, and the tests talk only to their own servers.
    ([name]) => !(name in DEFINITIONS) && name !== 'NODE_EXTRA_CA_CERTS' && !/_proxy$/i.test(name),
  );
  const child = spawn(process.execPath, [...nodeArgs, MAIN, ...args], {
    cwd,
    env: { ...Object.fromEntries(inherited), ...env },
  });
  running.add(child);
  child.stdin.on('error', () => {}).end(input);
  const handle = {
    child,
    stdout: '',
    stderr: '',
    code: undefined,
    exited: once(child, 'close').then(([code, signal]) => {
      running.delete(child);
      handle.code = code ?? signal;
      return handle;
    }),
    get rows() {
      return handle.stdout
        .split('\n')
        .filter(Boolean)
        .map((line) => JSON.parse(line));
    },
    stop(signal = 'SIGTERM') {
      child.kill(signal);
      return handle.exited;
    },
    url: () => handle.logged('"url"').then(() => /"url":"(.*?)"/.exec(handle.stderr)[1]),
    logged: (text) => expect.poll(() => handle.stderr).toMatch(text),
  };
  child.stdout.setEncoding('utf8').on('data', (text) => (handle.stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text) => (handle.stderr += text));
  return handle;
}

export function cli(args, env, options = undefined) {
  return start(args, env, options).exited;
}

/** The JSON rows of a command that has to succeed. */
export async function rowsOf(args, env, options = undefined) {
  const done = await cli([...args, '--json'], env, options);
  if (done.code !== 0) throw new Error(`${args[0]} exited with ${done.code}: ${done.stderr}`);
  return done.rows;
}

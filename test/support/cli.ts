import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join, resolve } from 'node:path';
import { Readable } from 'node:stream';
import { pathToFileURL } from 'node:url';
import { afterAll, expect, vi } from 'vitest';
import { DEFINITIONS } from '../../src/platform/settings/definitions.js';
import { scratchFolder } from './scratch.js';

export const ROOT = join(import.meta.dirname, '../..');
/** AFTERTHOUGHT_MAIN points the tests at another build, such as an earlier release. */
const MAIN = resolve(ROOT, process.env.AFTERTHOUGHT_MAIN ?? 'dist/cli/main.js');

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'];
const running = new Set();
afterAll(() => running.forEach((child) => child.kill('SIGKILL')));

/** The built command in a process of its own, with none of the developer's settings. */
export function start(args, env = {}, { cwd = scratchFolder(), input = '', nodeArgs = [] } = {}) {
  const child = spawn(process.execPath, [...nodeArgs, MAIN, ...args], { cwd, env: environmentWith(env) });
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
    stop(signal = 'SIGTERM') {
      child.kill(signal);
      return handle.exited;
    },
    url: () => handle.logged('"url"').then(() => /"url":"(.*?)"/.exec(handle.stderr)[1]),
    logged: (text) => expect.poll(() => handle.stderr).toMatch(text),
  };
  child.stdout.setEncoding('utf8').on('data', (text) => (handle.stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text) => (handle.stderr += text));
  return withRows(handle);
}

/** A process can hold one embedded store. Once a test holds one, its commands need processes of their own. */
export const engine = { isHeld: false };
let isBusy = false;

/** Runs a command to its end. Starting a process takes most of a second, so it runs in this one where it can. */
export function cli(args, env = {}, options = {}) {
  const needsProcess =
    isBusy || engine.isHeld || options.ownProcess || options.nodeArgs || process.env.AFTERTHOUGHT_MAIN;
  return needsProcess ? start(args, env, options).exited : runHere(args, env, options);
}

async function runHere(args, env, { cwd = scratchFolder(), input = '' }) {
  isBusy = true;
  const done = { stdout: '', stderr: '' };
  const before = {
    env: process.env,
    cwd: process.cwd(),
    listeners: SIGNALS.flatMap((name) => process.listeners(name)),
  };
  const mocks = [
    vi.spyOn(process, 'stdin', 'get').mockReturnValue(Readable.from([Buffer.from(input)])),
    ...['stdout', 'stderr'].map((name) =>
      vi.spyOn(process[name], 'write').mockImplementation((text, written) => {
        done[name] += text;
        written?.();
        return true;
      }),
    ),
  ];
  try {
    process.env = environmentWith(env);
    process.chdir(cwd);
    await (await import(pathToFileURL(join(MAIN, '../program.js')).href)).runProgram(args);
    done.code = process.exitCode ?? 0;
    return withRows(done);
  } finally {
    // A command relies on the end of its process to stop what it has left running.
    for (const name of SIGNALS)
      for (const stop of process.listeners(name).filter((one) => !before.listeners.includes(one))) {
        process.off(name, stop);
        stop();
      }
    for (const mock of mocks) mock.mockRestore();
    [process.env, process.exitCode, isBusy] = [before.env, undefined, false];
    process.chdir(before.cwd);
  }
}

function withRows(output) {
  const get = () =>
    output.stdout
      .split('\n')
      .filter(Boolean)
      .map((line) => JSON.parse(line));
  return Object.defineProperty(output, 'rows', { get });
}

function environmentWith(settings) {
  const inherited = Object.entries(process.env).filter(
    // Node is slow to start with extra certificates, and the tests talk only to their own servers.
    ([name]) => !(name in DEFINITIONS) && name !== 'NODE_EXTRA_CA_CERTS' && !/_proxy$/i.test(name),
  );
  return { ...Object.fromEntries(inherited), ...settings };
}

/** The JSON rows of a command that has to succeed. */
export async function rowsOf(args, env, options = undefined) {
  const done = await cli([...args, '--json'], env, options);
  if (done.code !== 0) throw new Error(`${args[0]} exited with ${done.code}: ${done.stderr}`);
  return done.rows;
}

import { execFile, spawn, type ChildProcess } from 'node:child_process';
import { closeSync, openSync } from 'node:fs';
import { promisify } from 'node:util';

export const run = promisify(execFile);

export function succeeds(command: string, ...args: string[]): Promise<boolean> {
  return run(command, args, { timeout: 20_000 }).then(
    () => true,
    () => false,
  );
}

export function dockerIsRunning(): Promise<boolean> {
  return succeeds('docker', 'info');
}

/** Pulls the image if it is missing. False if no Docker engine is running, or if the pull fails. */
export async function dockerHasImage(image: string, say: (line: string) => void): Promise<boolean> {
  if (!(await dockerIsRunning())) return false;
  if (await succeeds('docker', 'image', 'inspect', image)) return true;
  say(`Pulling ${image}`);
  try {
    await run('docker', ['pull', '-q', image]);
    return true;
  } catch (error) {
    say(`Docker could not pull ${image}: ${(error as { stderr?: string }).stderr?.trim() ?? ''}`);
    return false;
  }
}

interface Launch {
  logFile: string;
  /** A shell command that stops the program. It runs when this process exits, even if it is killed. */
  stopCommand?: string;
}

/** The stopCommand for a program that keeps nothing outside its own process group. */
export const KILL_GROUP = 'kill -9 0';

/** Starts a server in a process group of its own, so that Ctrl-C reaches us first and we can stop in order. */
export function launch(command: string, args: string[], { logFile, stopCommand }: Launch): ChildProcess {
  const log = openSync(logFile, 'a');
  // Descriptor 3 is a pipe from this process, so reading it ends when this process does.
  const watch = stopCommand ? `(read _ <&3; ${stopCommand}) & ` : '';
  const child = spawn('sh', ['-c', `${watch}exec "$@" 3<&-`, 'sh', command, ...args], {
    detached: true,
    stdio: ['ignore', log, log, stopCommand ? 'pipe' : 'ignore'],
  });
  closeSync(log);
  child.once('exit', () => child.stdio[3]?.destroy());
  if (!stopCommand) child.unref();
  return child;
}

export function hasExited(child: ChildProcess): boolean {
  return child.exitCode !== null || child.signalCode !== null;
}

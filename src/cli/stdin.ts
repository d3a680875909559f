import { spawn } from 'node:child_process';
import { closeSync, openSync } from 'node:fs';
import { PassThrough } from 'node:stream';
import { isatty } from 'node:tty';

let relayed: AsyncIterable<Buffer> | undefined;

/**
 * The embedded engine appends whatever waits on descriptor 0 to each insert, as ClickHouse's own client
 * does. So that descriptor becomes /dev/null, and a command that wants the input gets it through a child.
 * Call this before anything else can open a file.
 */
export function detachStdin(wanted: boolean): void {
  if (isatty(0) || process.platform === 'win32') return;
  if (wanted) {
    const relay = spawn(process.execPath, ['-e', 'process.stdin.pipe(process.stdout)'], {
      stdio: ['inherit', 'pipe', 'inherit'],
    });
    process.on('exit', () => relay.kill());
    // Node discards a child's unread output when it exits, unless the stream has a reader by then.
    relayed = relay.stdout.pipe(new PassThrough());
  }
  closeSync(0);
  openSync('/dev/null', 'r');
}

export function standardInput(): AsyncIterable<Buffer> {
  return relayed ?? process.stdin;
}

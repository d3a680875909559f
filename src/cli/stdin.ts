import { spawn } from 'node:child_process';
import { closeSync, openSync } from 'node:fs';
import { PassThrough } from 'node:stream';
import { isatty } from 'node:tty';

let relayed: AsyncIterable<Buffer> | undefined;

/**
 * Like clickhouse-client, the embedded engine appends any data on stdin to each insert. So we point
 * descriptor 0 at /dev/null, and a child process relays the real stdin to commands that need it. Call this
 * before anything else can open a file.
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

const [CTRL_C, CTRL_D, ESCAPE] = ['\u0003', '\u0004', '\u001b'];

/** Yields each key as it is pressed, in lower case. It ends at Ctrl-C, Ctrl-D or the end of piped input. */
export async function* keys(): AsyncGenerator<string, void> {
  const { stdin } = process;
  if (stdin.isTTY) stdin.setRawMode(true);
  try {
    for await (const chunk of standardInput()) {
      // Keys such as Delete send a sequence with digits in it, which must not be taken for ratings.
      for (const key of chunk.toString().split(ESCAPE)[0] ?? '') {
        if (key === CTRL_C || key === CTRL_D) return;
        yield key.toLowerCase();
      }
    }
  } finally {
    if (stdin.isTTY && !stdin.destroyed) stdin.setRawMode(false);
  }
}

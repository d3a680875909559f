import { standardInput } from './stdin.js';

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

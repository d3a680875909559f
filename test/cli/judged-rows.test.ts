import { Readable } from 'node:stream';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { judgeRows } from '../../src/cli/input.js';
import { readInteractions } from '../../src/pipeline/ingest/files/interactions.js';

const ROWS = [{ line: 2 }, { line: 5 }, { line: 9 }];

async function judged(signal, judge) {
  const all = [];
  for await (const one of judgeRows(ROWS, 2, signal, judge)) all.push(one);
  return all;
}

afterEach(() => {
  process.exitCode = undefined;
  vi.restoreAllMocks();
});

describe('judging the rows of a file', () => {
  it('reports the line of a row that throws, goes on with the others, and ends with status 1', async () => {
    const stderr = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
    const judge = async ({ line }) => (line === 5 ? Promise.reject(new RangeError('Too deep')) : line);
    expect(await judged(new AbortController().signal, judge)).toEqual([2, 9]);
    expect(stderr.mock.calls.join()).toContain('line 5: could not be judged: Too deep');
    expect(process.exitCode).toBe(1);
  });

  it('goes on after a row that throws while it is read', async () => {
    // A field map that throws at its first use stands for a bug that one row sets off.
    let uses = 0;
    const fieldMap = {
      get app() {
        if (++uses === 1) throw new RangeError('Too deep');
        return 'app';
      },
    };
    const bytes = Readable.from([Buffer.from('{"input_text":"Q","output_text":"A"}\n'.repeat(2))]);
    expect(
      await Readable.from(readInteractions(bytes, { defaultUserId: 'u', fieldMap })).toArray(),
    ).toMatchObject([
      { kind: 'bad', line: 1, detail: 'could not be read: Too deep' },
      { kind: 'interaction', line: 2 },
    ]);
  });

  it('blames no row when it is interrupted', async () => {
    const signal = AbortSignal.abort(new Error('Interrupted'));
    await expect(judged(signal, async () => signal.throwIfAborted())).rejects.toThrow('Interrupted');
    expect(process.exitCode).toBeUndefined();
  });
});

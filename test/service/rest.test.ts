import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { rest } from '../../src/platform/runtime/runtime.js';

it('a periodic job rests for as long as the process is busy, and then goes on', async () => {
  let hasRested = false;
  const resting = rest(20, 20, AbortSignal.any([])).then(() => (hasRested = true));
  for (let turn = 0; turn < 20; turn++) {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
    await nextTurn();
  }
  expect(hasRested).toBe(false);
  expect(await resting).toBe(true);
});

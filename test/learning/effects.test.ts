import { expect, it } from 'vitest';
import { runTrials } from '../../tools/simulate/lesson-traffic.js';
import { migratedStore } from '../support/store.js';

// These are few and short. `npm run simulate:lessons` measures the rates.
it('simulated lessons get the right findings, and one for hard questions is not blamed for them', async () => {
  const { store } = await migratedStore();
  const outcomesOf = (name, scenario) =>
    runTrials(store, { name, trials: 3, days: 4, sessionsPerDay: 500, ...scenario });
  expect(await outcomesOf('harmful', { effect: -0.15 })).toMatchObject(
    Array(3).fill({ finding: 'harms', retired: true }),
  );
  expect(await outcomesOf('helpful', { effect: 0.12 })).toMatchObject(
    Array(3).fill({ finding: 'helps', retired: false }),
  );
  expect(await outcomesOf('hard', { hardOnly: true })).toEqual(Array(3).fill({ finding: 'unknown' }));
});

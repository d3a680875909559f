// Measures how reliable the findings on lessons are. Usage: npm run simulate:lessons
import { median } from 'simple-statistics';
import { byGroup } from '../../src/platform/runtime/groups.js';
import { withScratchStore } from '../scratch-store.js';
import { runTrials } from './lesson-traffic.js';

const SCENARIOS = [
  { name: 'No effect', trials: 200, days: 56, sessionsPerDay: 100 },
  { name: 'Recalled only for hard questions', hardOnly: true, trials: 100, days: 56, sessionsPerDay: 100 },
  { name: 'Adds 0.05', effect: 0.05, trials: 100, days: 120, sessionsPerDay: 100 },
  { name: 'Takes away 0.1', effect: -0.1, trials: 100, days: 120, sessionsPerDay: 100 },
];
const TRIALS_AT_ONCE = 25;

for (const scenario of SCENARIOS) {
  const outcomes = await withScratchStore(async (store) => {
    const all = [];
    for (let batch = 0; batch < scenario.trials / TRIALS_AT_ONCE; batch++) {
      await store.run('TRUNCATE TABLE reflection_rows');
      all.push(
        ...(await runTrials(store, {
          ...scenario,
          name: `${scenario.name} ${batch}:`,
          trials: TRIALS_AT_ONCE,
        })),
      );
    }
    return all;
  });
  for (const alike of byGroup(outcomes, ({ finding }) => finding)) {
    const [{ finding }] = alike;
    const details =
      finding === 'unknown'
        ? ''
        : `, after a median of ${median(alike.map(({ sessions }) => sessions))} sessions, ${alike.filter(({ retired }) => retired).length} retired`;
    console.log(`${scenario.name}: ${finding} in ${alike.length} of ${outcomes.length}${details}`);
  }
}

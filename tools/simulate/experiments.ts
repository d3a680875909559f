// Measures an experiment's gate. Usage: npm run simulate:experiments -- [RUNS]
import { sharesIn } from './experiment-cases.js';

const CASES = {
  'Equal commands': {},
  'Equal commands, 12 metrics': { metrics: 12 },
  'Equal commands, five levels': { ratings: true },
  'Equal commands, five levels, 5 cases in a set': { ratings: true, cases: 5 },
  'The failures gain 0.15': { gains: { failure: 0.15 } },
  'The failures gain 0.15, 12 metrics': { gains: { failure: 0.15 }, metrics: 12 },
  'The failures gain 0.3, and ordinary replies lose 0.2': { gains: { failure: 0.3, ordinary: -0.2 } },
};
for (const [name, options] of Object.entries(CASES))
  console.log(name, sharesIn(Number(process.argv[2] ?? 2000), options));

import { existsSync, statfsSync } from 'node:fs';
import { dirname } from 'node:path';
import { defineConfig } from 'vitest/config';
import { BaseSequencer, parseCLI } from 'vitest/node';

/**
 * Broker tests often wait, and the others keep a core busy, so the two kinds take turns. Within each kind the largest
 * files start first. The file for the oldest ClickHouse is small but takes longest.
 */
class TakingTurns extends BaseSequencer {
  async sort(files) {
    const sorted = await super.sort(files);
    function placeOf(file) {
      if (file.moduleId.endsWith('oldest-version.test.ts')) return -1;
      const ofItsKind = sorted.filter(({ project }) => project === file.project);
      const share = ofItsKind.indexOf(file) / ofItsKind.length;
      // Until half way, the oldest ClickHouse keeps a core busy. The quickest files come last.
      return file.project.name === 'broker' ? share : 0.5 + share;
    }
    return sorted.toSorted((a, b) => placeOf(a) - placeOf(b));
  }
}

// Every insert is synced to disk, which is quickest where the disk is memory. A container's is often too small.
const memory = existsSync('/dev/shm') && statfsSync('/dev/shm');
if (memory && memory.bavail * memory.bsize > 4e9) process.env.TMPDIR = '/dev/shm';

/** These take most of the time, so they run only when a pattern is given, or with FAULTS set, as .ci/run does. */
const SLOW = `
  http/dashboard cli/demo.broker client/producers faults/traces http/proxy faults/network faults/logs faults/cluster kafka/sasl
  service/registry service/locked-down service/learning service/forgetting learning/loop store/recovery store/http
  alerts/simulation feedback/coverage learning/recall-quality reflect/long-secrets
  faults/workers ingest/conversations figures/panes learning/distill learning/forgetting learning/history
  http/operations feedback/service feedback/commands release/kafka subjects/service subjects/finding
  sessions/service
`
  .trim()
  .split(/\s+/);
const runsAll = process.env.FAULTS || parseCLI(['vitest', ...process.argv.slice(2)]).filter.length > 0;
const leftOut = runsAll ? [] : SLOW.map((name) => `test/${name}*.test.ts`);
if (!runsAll)
  console.error(`${SLOW.length} slow test files are left to .ci/run. FAULTS=all npm test runs them too.`);

const shared = {
  // Node loads the built command by itself, which is quicker.
  server: { deps: { external: [/^(?!.*\/node_modules\/).*\/dist\//] } },
  testTimeout: process.env.FAULTS === 'long' ? 900_000 : 180_000,
  hookTimeout: 180_000,
  expect: { poll: { timeout: 60_000, interval: 100 } },
};

export default defineConfig({
  root: dirname(import.meta.dirname),
  test: {
    // Most tests wait on other processes, so more workers than cores still pay.
    maxWorkers: 3,
    reporters: process.env.FAULTS ? 'default' : 'dot',
    silent: 'passed-only',
    globalSetup: ['test/support/store-template.ts', 'test/support/model.ts'],
    sequence: { sequencer: TakingTurns },
    projects: [
      {
        test: {
          name: 'unit',
          include: ['test/**/*.test.ts'],
          exclude: ['test/**/*.broker.test.ts', ...leftOut],
          ...shared,
        },
      },
      {
        test: {
          name: 'broker',
          include: ['test/**/*.broker.test.ts'],
          exclude: leftOut,
          globalSetup: ['test/support/shared-broker.ts'],
          ...shared,
        },
      },
    ],
  },
});

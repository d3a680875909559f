import { dirname } from 'node:path';
import { defineConfig } from 'vitest/config';
import { BaseSequencer } from 'vitest/node';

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

const timeouts = {
  testTimeout: process.env.FAULTS === 'long' ? 900_000 : 180_000,
  hookTimeout: 180_000,
  expect: { poll: { timeout: 60_000, interval: 100 } },
};

export default defineConfig({
  root: dirname(import.meta.dirname),
  test: {
    // Most tests wait on other processes, so more workers than cores still pay.
    maxWorkers: 3,
    sequence: { sequencer: TakingTurns },
    projects: [
      {
        test: {
          name: 'unit',
          include: ['test/**/*.test.ts'],
          exclude: ['test/**/*.broker.test.ts'],
          ...timeouts,
        },
      },
      {
        test: {
          name: 'broker',
          include: ['test/**/*.broker.test.ts'],
          globalSetup: ['test/support/shared-broker.ts', 'test/support/store-template.ts'],
          ...timeouts,
        },
      },
    ],
  },
});

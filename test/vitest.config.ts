import { dirname } from 'node:path';
import { defineConfig } from 'vitest/config';
import { BaseSequencer } from 'vitest/node';

/** With no record of earlier runs, the largest files start first. This one is small but takes longest. */
class SlowestFirst extends BaseSequencer {
  async sort(files) {
    const isSlowest = ({ moduleId }) => Number(moduleId.endsWith('oldest-version.test.ts'));
    return (await super.sort(files)).toSorted((a, b) => isSlowest(b) - isSlowest(a));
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
    sequence: { sequencer: SlowestFirst },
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
          globalSetup: ['test/support/shared-broker.ts'],
          ...timeouts,
        },
      },
    ],
  },
});

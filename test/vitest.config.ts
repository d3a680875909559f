import { dirname } from 'node:path';
import { defineConfig } from 'vitest/config';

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

import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    fileParallelism: false,
    projects: [
      { test: { name: 'models', include: ['test/opt-in/*.opt-in.ts'], testTimeout: 1_800_000 } },
      {
        test: {
          name: 'release',
          include: ['test/release/*/*.opt-in.ts'],
          globalSetup: ['test/support/shared-broker.ts'],
          testTimeout: 180_000,
          expect: { poll: { timeout: 60_000, interval: 100 } },
        },
      },
    ],
  },
});

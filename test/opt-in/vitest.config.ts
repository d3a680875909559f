import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: { include: ['test/opt-in/*.opt-in.ts'], testTimeout: 1_800_000, fileParallelism: false },
});

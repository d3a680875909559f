import { expect, it } from 'vitest';
import { hashedWords } from '../../src/learning/embedder.js';
import { recallQuality } from './recall-quality.js';

it('recall by hashed words is precise on the model-labelled queries', async () => {
  expect((await recallQuality(hashedWords)).precision).toBeGreaterThan(0.8);
});

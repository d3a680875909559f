import { expect, it } from 'vitest';
import { hashedWords } from '../../src/pipeline/learning/embedder.js';
import { recallQuality } from './recall-quality.js';

it('recall by hashed words is precise on the model-labelled queries, and finds half of what it should', async () => {
  const { precision, recall } = await recallQuality(hashedWords);
  expect(precision).toBeGreaterThan(0.8);
  expect(recall).toBeGreaterThanOrEqual(0.5);
});

import { expect, it } from 'vitest';
import { distill } from '../../src/pipeline/learning/distill.js';
import { forEnglishOnly, hashedWords } from '../../src/pipeline/learning/embedder.js';
import { learningWith, remembering } from '../support/learning.js';
import { realModel } from '../support/subjects.js';
import { PARAPHRASES } from './labelled.js';
import { recallQuality } from './recall-quality.js';

it('recall by hashed words is precise on the model-labelled queries, and finds half of what it should', async () => {
  const { precision, recall } = await recallQuality(hashedWords);
  expect(precision).toBeGreaterThan(0.8);
  expect(recall).toBeGreaterThanOrEqual(0.5);
});

it('recall by the default model is as precise, and finds three quarters', async () => {
  const { precision, recall } = await recallQuality(forEnglishOnly(realModel()));
  expect(precision).toBeGreaterThan(0.8);
  expect(recall).toBeGreaterThanOrEqual(0.75);
});

it('the default model distils fifty paraphrases of five lessons into five insights, give or take one', async () => {
  const { learner, remember, insights } = await learningWith({ embedder: forEnglishOnly(realModel()) });
  await remember(
    ...PARAPHRASES.flatMap((wordings, lesson) =>
      wordings.map((summary) =>
        remembering(summary, { task_id: String(lesson), reflected_at: new Date().toISOString() }),
      ),
    ),
  );
  await distill(learner, 30);
  const lessonsIn = await learner.store.rows(
    'SELECT uniqExact(task_id) AS lessons FROM insight_sources JOIN reflections USING event_id GROUP BY insight_id',
  );
  expect(Math.abs((await insights()).length - 5)).toBeLessThanOrEqual(1);
  expect(lessonsIn.filter(({ lessons }) => lessons > 1)).toEqual([]);
});

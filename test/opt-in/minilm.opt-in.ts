// npm run test:opt-in -- minilm
// Needs: pip install onnxruntime 'tokenizers<1' huggingface_hub. The model is downloaded from huggingface.co.
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it, vi } from 'vitest';
import { Embeddings } from '../../src/judges/llm/embeddings.js';
import { distill } from '../../src/pipeline/learning/distill.js';
import { embeddingModel } from '../../src/pipeline/learning/embedder.js';
import { freePort } from '../../src/platform/local/broker-config.js';
import { listens } from '../../src/platform/local/local-kafka.js';
import { hasExited, KILL_GROUP, launch } from '../../src/platform/local/programs.js';
import { PARAPHRASES } from '../learning/labelled.js';
import { recallQuality } from '../learning/recall-quality.js';
import { learningWith, remembering } from '../support/learning.js';
import { CALL_POLICY, testContext } from '../support/llm-judge.js';
import { scratchFolder } from '../support/scratch.js';

let port, server;
beforeAll(async () => {
  port = await freePort();
  server = launch('python3', [join(import.meta.dirname, 'minilm-server.py'), String(port)], {
    logFile: join(scratchFolder(), 'log'),
    stopCommand: KILL_GROUP,
  });
  await vi.waitUntil(() => hasExited(server) || listens(`127.0.0.1:${port}`), {
    timeout: 170_000,
    interval: 500,
  });
  expect(hasExited(server), 'minilm-server.py has exited').toBe(false);
}, 180_000);
afterAll(() => server.kill('SIGKILL'));

const minilm = () =>
  embeddingModel(
    new Embeddings(
      {
        url: `http://127.0.0.1:${port}`,
        model: 'all-MiniLM-L6-v2',
        callPolicy: { ...CALL_POLICY, onOutage: 'fail' },
      },
      testContext(),
    ),
  );

it('distils fifty paraphrases of five lessons into five insights, give or take one', async () => {
  const { learner, remember, insights } = await learningWith({ embedder: minilm() });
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
  const found = await insights();
  console.log(found.map(({ support, summary }) => `${support} ${summary}`));
  expect(Math.abs(found.length - 5)).toBeLessThanOrEqual(1);
  expect(lessonsIn.filter(({ lessons }) => lessons > 1)).toEqual([]);
});

it('recalls precisely on the model-labelled queries', async () => {
  expect((await recallQuality(minilm())).precision).toBeGreaterThan(0.8);
});

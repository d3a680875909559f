import { distill } from '../../src/pipeline/learning/distill.js';
import { hashedWords } from '../../src/pipeline/learning/embedder.js';
import { withScratchStore } from '../scratch-store.js';

const WORDINGS_EACH = 10;

/** Every lesson is worded differently: nine words of its topic, and one of its own. */
export function distillation(lessons) {
  const topics = lessons / WORDINGS_EACH;
  return withScratchStore(async (store) => {
    await store.run(`
      INSERT INTO memory_rows (app, event_id, judge, user_id, kind, summary, confidence, reflected_at)
      SELECT 'app', toString(number), 'j', toString(number % 997), 'lesson',
        arrayStringConcat(arrayMap(n -> concat('w', toString(cityHash64(if(n = 0, number + ${lessons}, number % ${topics}), n) % 30000)), range(10)), ' '),
        0.8, now()
      FROM numbers(${lessons})`);
    const started = performance.now();
    const { insights } = await distill(
      { store, embedder: hashedWords, signal: new AbortController().signal },
      30,
    );
    return { seconds: (performance.now() - started) / 1000, topics, insights };
  });
}

import { quantile } from 'simple-statistics';
import { writeDigest } from '../../src/pipeline/learning/digest.js';
import { hashedWords } from '../../src/pipeline/learning/embedder.js';
import { RecallCache } from '../../src/pipeline/learning/recall-cache.js';
import { recall, RECALL_DEFAULTS } from '../../src/pipeline/learning/recall.js';
import { createLog } from '../../src/platform/runtime/log.js';
import { withScratchStore } from '../scratch-store.js';

const RECALLS = 1500;
const WORDS = (seed, count) =>
  `arrayStringConcat(arrayMap(n -> concat('w', toString(cityHash64(${seed}, n) % 30000)), range(${count})), ' ')`;

/**
 * One app with 100 reflections for each insight, over 100 days. A tenth of them store a lesson, so ten users share
 * each lesson, and each user has 20 reflections. A new memory arrives before every tenth recall.
 */
export function recallLatency(insights) {
  const [reflections, users] = [100 * insights, 5 * insights + 3];
  return withScratchStore(async (store) => {
    const add = (from, count) =>
      store.run(`
        INSERT INTO reflection_rows (type, judge, app, event_id, user_id, occurred_at, reflected_at, input_text, helpfulness, confidence, memory)
        WITH intDiv(number, 10) % ${insights} AS lesson
        SELECT 'reflection_completed', 'j', 'app', toString(number), toString(number % ${users}),
          now() - (${reflections} - least(number, ${reflections})) * 8640000 / ${reflections}, now(),
          concat(${WORDS('lesson', 5)}, ' ', ${WORDS('number + 1e9', 3)}), 0.7, 0.8,
          (number % 10 = 0, 'lesson', ${WORDS('lesson', 10)}, 0.5, 'workspace', map())
        FROM numbers(${from}, ${count})`);
    for (let from = 0; from < reflections; from += 50_000) await add(from, 50_000);
    await writeDigest(store, Date.now());
    const asked = await store.rows(
      `SELECT cue FROM memory_rows ORDER BY cityHash64(event_id) LIMIT ${RECALLS}`,
    );

    const learner = {
      store: store.forRecalls(),
      embedder: hashedWords,
      lessons: { holdout: 0.1 },
      log: createLog('warn'),
      signal: AbortSignal.any([]),
    };
    const cache = new RecallCache();
    const [usual, bare, beside] = [[], [], []];
    let found = 0;
    async function timed(times, work) {
      const started = performance.now();
      const answer = await work();
      times.push(performance.now() - started);
      return answer;
    }
    const ask = (n) =>
      recall(
        learner,
        {
          ...RECALL_DEFAULTS,
          app: 'app',
          query: asked[n % RECALLS].cue,
          user: String((n * 7919) % users),
          session: String(n),
        },
        cache,
      );
    for (let n = 0; n < RECALLS; n++) {
      if (n % 10 === 9) await add(reflections + 10 * n, 1);
      const { lessons } = await timed(usual, () => ask(n));
      found += Number(lessons.shown.length + lessons.withheld.length > 0);
      await timed(bare, () => store.rows('SELECT 1'));
    }
    // A search that runs for three seconds, and takes all the threads that it may.
    const search = () =>
      store
        .forClients()
        .rows(
          "SELECT countIf(positionCaseInsensitiveUTF8(toString(number), {q:String}) > 0) FROM numbers_mt(1e12) SETTINGS max_execution_time = 3, timeout_overflow_mode = 'break'",
          { q: 'word' },
        );
    for (let round = 0; round < 5; round++) {
      let isRunning = true;
      const searching = search().finally(() => (isRunning = false));
      while (isRunning) await timed(beside, () => ask(beside.length));
      await searching;
    }
    const [first, ...rest] = usual;
    return {
      first,
      median: quantile(rest, 0.5),
      p99: quantile(rest, 0.99),
      slowest: Math.max(...rest),
      bare: quantile(bare, 0.99),
      beside: quantile(beside, 0.99),
      found: found / RECALLS,
    };
  });
}

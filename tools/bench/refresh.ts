import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { median } from 'simple-statistics';
import { refreshWeeks } from '../../src/figures/refresh.js';
import { createLog } from '../../src/runtime/log.js';
import { migrate } from '../../src/store/migrations.js';
import { Store } from '../../src/store/store.js';

const ROWS_PER_WEEK = 100_000;
const WEEK = '2026-03-02';

export async function withScratchStore(work) {
  const dataDir = mkdtempSync(join(tmpdir(), 'afterthought-bench-'));
  const store = new Store({ dataDir, database: 'bench' }, { serve: false, log: createLog('silent') });
  await migrate(store);
  try {
    return await work(store);
  } finally {
    await store.close();
    rmSync(dataDir, { recursive: true, force: true });
  }
}

/** The median time to recompute the latest week, as the history behind it grows to each size. */
export function refreshTimes(sizes) {
  return withScratchStore(async (store) => {
    const times = [];
    for (const [at, size] of sizes.entries()) {
      const from = sizes[at - 1] ?? 0;
      await store.run(`
        INSERT INTO reflection_rows (type, judge, event_id, app, model, user_id, session_id, occurred_at, reflected_at, week_start,
          helpfulness, clarity, alignment_score, confidence)
        SELECT 'reflection_completed', 'j', hex(sipHash128(number)), toString(number % 5), toString(number % 3),
          toString(number % 1000), toString(intDiv(number, 4)),
          toDateTime('${WEEK}', 'UTC') + 604799 - intDiv(number * 604800, ${ROWS_PER_WEEK}) AS time, time, toMonday(time),
          randCanonical(1), randCanonical(2), randCanonical(3), randCanonical(4)
        FROM numbers(${from}, ${size - from})`);
      while ((await store.rows('SELECT 1 FROM system.merges')).length > 0)
        await store.run('SELECT sleep(0.5)');
      const samples = [];
      for (let n = 0; n < 9; n++) {
        const started = performance.now();
        await refreshWeeks(store, [{ week_start: WEEK, revision: 1, stale: true, closed: false }], []);
        samples.push(performance.now() - started);
      }
      times.push(median(samples));
    }
    return times;
  });
}

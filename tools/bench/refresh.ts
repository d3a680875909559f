import { readFileSync } from 'node:fs';
import { median } from 'simple-statistics';
import { Calendar } from '../../src/contract/week.js';
import { markEventsChanged } from '../../src/pipeline/figures/changes.js';
import { refreshFigures } from '../../src/pipeline/figures/refresh.js';
import { withScratchStore } from '../scratch-store.js';

const WEEK = '2026-03-02';
const NEW_EVENTS = 1000;
const ROUNDS = 7;
const calendar = new Calendar('UTC');
const sql = (name) => readFileSync(new URL(`${name}.sql`, import.meta.url), 'utf8');

/** The CPU time of the whole process, which includes the embedded engine. Merges are finished beforehand. */
async function cpuMs(store, work) {
  while ((await store.rows('SELECT 1 FROM system.merges')).length > 0) await store.run('SELECT sleep(0.2)');
  const before = process.cpuUsage();
  await work();
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1000;
}

/**
 * For a week of `size` rows, the CPU time of computing all its panes, of a refresh after 1,000 new events, and of
 * recounting the same figures from `reflections`.
 */
export function refreshCosts(size) {
  return withScratchStore(async (store) => {
    const add = (from, count) => store.run(sql('week-of-rows'), { week: WEEK, size, from, count });
    const refresh = () => refreshFigures(store, calendar, 24, () => []);
    const earlier = size - ROUNDS * NEW_EVENTS;
    for (let from = 0; from < earlier; from += 50_000) await add(from, Math.min(50_000, earlier - from));
    // As in the store of an earlier release, the rows have no scores or panes yet.
    await store.run('TRUNCATE TABLE score_rows');
    await store.insert('week_changes', [{ week_start: WEEK, marks: 1 }]);
    const rebuild = await cpuMs(store, refresh);

    const samples = [];
    for (let from = earlier; from < size; from += NEW_EVENTS) {
      await add(from, NEW_EVENTS);
      const events = await store.rows(
        `SELECT event_id, occurred_at FROM reflections WHERE task_id = '${from}'`,
      );
      await markEventsChanged(store, calendar, events);
      samples.push(await cpuMs(store, refresh));
    }

    let recounted;
    // The other rows are summed up in ClickHouse, so that sending them is not counted.
    const query = `SELECT sumIf(sessions, scope = 'overall' AND period = 'week') AS counted, sum(ignore(*)) FROM (${sql('recount')})`;
    const recount = await cpuMs(store, async () => (recounted = await store.row(query)));
    const [refreshed] = await store.rows('SELECT completed, sessions FROM weekly_metrics');
    if (refreshed.completed !== size || refreshed.sessions !== recounted.counted)
      throw new Error('The refreshed figures differ from the recount.');
    return { rebuild, refresh: median(samples), recount };
  });
}

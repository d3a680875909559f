import { median } from 'simple-statistics';
import { Calendar } from '../../src/contract/week.js';
import { Watcher } from '../../src/pipeline/alerts/watcher.js';
import { markEventsChanged } from '../../src/pipeline/figures/changes.js';
import { refreshFigures } from '../../src/pipeline/figures/refresh.js';
import { withScratchStore } from '../scratch-store.js';

const PER_HOUR = 120;
const HOURS = 9 * 168 - 6;
const calendar = new Calendar('UTC');

/** Sessions of one app, with five metrics. Their 3 models, 3 versions and 3 tags make 1,003 slices. */
const SESSIONS = `
  INSERT INTO reflection_rows (type, judge, event_id, task_id, app, model, version, tags, occurred_at, reflected_at, week_start,
    helpfulness, clarity, alignment_score, confidence, criteria_scores)
  SELECT 'reflection_completed', 'j', toString(number), toString({from:UInt64}), 'app', toString(rand(1) % 3), toString(rand(2) % 3),
    map('language', toString(rand(3) % 21), 'feature', toString(rand(4) % 15), 'plan', toString(rand(5) % 10)),
    toDateTime('2026-01-05', 'UTC') + intDiv(number * 3600, ${PER_HOUR}) AS time, time, toMonday(time),
    randCanonical(1), randCanonical(2), 1, 1, map('a', randCanonical(3), 'b', randCanonical(4), 'c', randCanonical(5))
  FROM numbers({from:UInt64}, {count:UInt64})`;

/** The median time that a running service takes to check a new hour, at the end of nine weeks of 20,000 sessions. */
export function detectionMs() {
  return withScratchStore(async (store) => {
    const watcher = new Watcher(store, '');
    async function add(fromHour, hours) {
      const from = fromHour * PER_HOUR;
      await store.run(SESSIONS, { from, count: hours * PER_HOUR });
      await markEventsChanged(
        store,
        calendar,
        await store.rows(`SELECT event_id, occurred_at FROM reflections WHERE task_id = '${from}'`),
      );
      await refreshFigures(store, calendar, 24, () => []);
    }
    await add(0, HOURS);
    await store.run(
      'INSERT INTO alert_checks SELECT week_start, max(revision), max(refreshed_at), max(rebuilt) FROM week_states GROUP BY week_start',
    );
    const samples = [];
    for (let hour = HOURS; hour < HOURS + 6; hour++) {
      await add(hour, 1);
      const started = performance.now();
      await watcher.check();
      await watcher.notWatched();
      samples.push(performance.now() - started);
    }
    console.error({ samples: samples.map(Math.round) });
    // The first check also loads the earlier weeks.
    return median(samples.slice(1));
  });
}

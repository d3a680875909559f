import { readFileSync } from 'node:fs';
import { median } from 'simple-statistics';
import { Calendar } from '../../src/contract/week.js';
import { builtinJudge } from '../../src/judges/built-in/judge.js';
import { judgeEndedSessions } from '../../src/pipeline/sessions/judging.js';
import { endedSessions } from '../../src/pipeline/sessions/queue.js';
import { withScratchStore } from '../scratch-store.js';

const ROWS = readFileSync(new URL('dashboard-rows.sql', import.meta.url), 'utf8');
const NEW_REPLIES = 1000;
const ROUNDS = 9;

async function msOf(work) {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

/**
 * In a store of `size` replies whose sessions have all been through the queue, the median time to find the 250 sessions that
 * have ended since, and that of a whole pass, which also reads their replies and stores their verdicts.
 */
export function sessionCosts(size) {
  return withScratchStore(async (store) => {
    const context = {
      store,
      calendar: new Calendar('UTC'),
      policy: { judge: { ...builtinJudge, id: 'j' }, redact: [] },
      concurrency: 8,
      signal: AbortSignal.any([]),
    };
    const pass = () => judgeEndedSessions(context, { judges: [''], idleSince: Date.now() });
    async function add(from, count) {
      await store.run(ROWS, { size, from, count });
      await store.run(
        `INSERT INTO session_queue (app, session_id, event_id, user_id, occurred_at, week_start)
         SELECT app, session_id, event_id, user_id, occurred_at, week_start FROM reflection_rows WHERE toUInt64(session_id) * 4 >= {from:UInt64}`,
        { from },
      );
    }
    const earlier = size - ROUNDS * NEW_REPLIES;
    for (let from = 0; from < earlier; from += 50_000) {
      await add(from, Math.min(50_000, earlier - from));
      await pass();
    }

    const [finding, whole] = [[], []];
    for (let from = earlier; from < size; from += NEW_REPLIES) {
      await add(from, NEW_REPLIES);
      while ((await store.rows('SELECT 1 FROM system.merges')).length > 0)
        await store.run('SELECT sleep(0.2)');
      finding.push(await msOf(() => endedSessions(store, [''], Date.now(), NEW_REPLIES)));
      whole.push(await msOf(pass));
    }
    const { verdicts } = await store.row('SELECT count() AS verdicts FROM sessions');
    if (verdicts !== size / 4) throw new Error(`${size / 4} sessions have ${verdicts} verdicts.`);
    return { finding: median(finding), whole: median(whole) };
  });
}

import { expect, it } from 'vitest';
import { weekStates } from '../../src/pipeline/figures/refresh.js';
import { SubjectWaiter } from '../../src/pipeline/subject-progress.js';
import { days, DAY_MS, START, watched } from '../support/sessions.js';

const [BASE] = days(0, 1);
const [MINUTE, HOUR] = [60_000, 3_600_000];

/** Each `step` stores events at these times, and asks how long alerts wait. The role has seen the steps before, if it `keepsUp`. */
async function waiting() {
  const { store, record, aggregate } = await watched();
  let now = 0;
  const waiter = new SubjectWaiter(() => now);
  return async function step(minutes, times, { keepsUp = true, isHealthy = true } = {}) {
    const seen = keepsUp ? await weekStates(store) : [];
    const revisions = new Map(seen.map(({ week_start, revision }) => [week_start, revision]));
    now += minutes * MINUTE;
    await record(
      times.map((time) => ({
        ...BASE,
        event_id: `e${time}`,
        session_id: null,
        occurred_at: new Date(time).toISOString(),
      })),
    );
    await aggregate();
    return waiter.wait(store, await weekStates(store), { isHealthy, revisions }, Math.max(...times));
  };
}

it('a producer that is always late holds alerts back only until the role has caught up once', async () => {
  const step = await waiting();
  const time = START + 3 * DAY_MS;
  expect(await step(0, [time - 30 * HOUR, time])).toEqual({ heldAt: time - 30 * HOUR, isLacking: false });
  expect(await step(60, [time - 29 * HOUR, time + HOUR])).toEqual({ heldAt: time + HOUR, isLacking: false });
});

it('an import holds back the hours that were checked before', async () => {
  const step = await waiting();
  const time = START + 5 * DAY_MS;
  await step(0, [time]);
  expect(
    (await step(1, [time + HOUR, ...Array.from({ length: 50 }, (_, at) => START + at * HOUR)])).heldAt,
  ).toBe(START);
});

it('alerts go on when a role that says it is healthy gets nothing done for 30 minutes', async () => {
  const step = await waiting();
  await step(0, [START], { keepsUp: false });
  expect(await step(29, [START + HOUR], { keepsUp: false })).toEqual({ heldAt: START, isLacking: false });
  expect(await step(2, [START + 2 * HOUR], { keepsUp: false })).toEqual({
    heldAt: Infinity,
    isLacking: true,
  });
});

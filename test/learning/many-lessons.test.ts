import { expect, it } from 'vitest';
import { RecallCache } from '../../src/pipeline/learning/recall-cache.js';
import { recall, RECALL_DEFAULTS } from '../../src/pipeline/learning/recall.js';
import { learningWith, remembering } from '../support/learning.js';

const ASKED = { ...RECALL_DEFAULTS, app: 'default', user: 'new' };

it('finds each of 3,100 shared lessons from half of its words', async () => {
  const { store, learner } = await learningWith();
  await store.run(`
    INSERT INTO reflection_rows (type, judge, app, event_id, user_id, occurred_at, reflected_at, helpfulness, confidence, memory)
    WITH arrayStringConcat(arrayMap(n -> concat('w', toString(cityHash64(intDiv(number, 3), n) % 30000)), range(10)), ' ') AS lesson
    SELECT 'reflection_completed', 'j', 'default', toString(number), toString(number % 3), now(), now(), 0.7, 0.8, (true, 'lesson', lesson, 0.5, 'workspace', map())
    FROM numbers(9300)`);
  const cache = new RecallCache();
  for (const { summary } of await store.rows(
    'SELECT DISTINCT summary FROM memory_rows ORDER BY summary LIMIT 30',
  )) {
    const { insights } = await recall(
      learner,
      { ...ASKED, query: summary.split(' ').slice(0, 5).join(' ') },
      cache,
    );
    expect(insights[0]?.summary).toBe(summary);
  }
});

it("answers while another request's query runs, whatever the user's id holds", async () => {
  const { store, learner, remember } = await learningWith();
  const user = "o'brien\\ {app:String} é";
  await remember(remembering('They live in Oslo.', { kind: 'fact', user_id: user }));
  const [cache, recalling] = [new RecallCache(), { ...learner, store: store.forClients().forRecalls() }];
  const found = async (who) =>
    (await recall(recalling, { ...ASKED, user: who, query: 'live in Oslo' }, cache)).prompt;
  expect(await found("' OR true --")).toBe('');

  const endless = store
    .forClients()
    .rows(
      'SELECT sum(sleepEachRow({pause:Float64})) AS endless FROM system.numbers SETTINGS max_block_size = 1',
      { pause: 0.1 },
    )
    .catch(() => undefined);
  const others = "query LIKE '%AS endless%' AND query NOT LIKE '%LIKE%'";
  await expect.poll(() => store.rows(`SELECT 1 FROM system.processes WHERE ${others}`)).toHaveLength(1);
  expect(await found(user)).toBe('- They live in Oslo.');
  await store.run(`KILL QUERY WHERE ${others}`);
  await endless;
});

import { expect, it } from 'vitest';
import { event } from '../support/conversations.js';
import { documentedQueries } from '../support/manual.js';
import { failedResultOf, resultOf } from '../support/store.js';
import { withSessions } from '../support/whole-sessions.js';

it("answers the manual's ten questions", async () => {
  const { store, add, aggregate } = await withSessions();
  const now = { occurred_at: Date.now(), app: 'shop', model: 'm1', user_id: 'u1', session_id: 's1' };
  const good = await resultOf(event(0, { ...now, tags: { plan: 'pro' } }), {
    helpfulness: 0.8,
    input_tokens: 700,
    output_tokens: 300,
  });
  const empty = await resultOf(event(1, { ...now, output_text: '' }));
  await add([good, good, empty, await failedResultOf(event(2, now))]);
  await aggregate();

  expect(await Promise.all(documentedQueries('sql.md').map((query) => store.rows(query)))).toMatchObject([
    [{ mean_helpfulness: 0.4, coverage: 0.666667 }],
    [{ model: 'm1', mean_helpfulness: 0.4 }],
    [{ completed: 2 }],
    [{ concern: 'empty_reply', replies: 1 }],
    [{ event_id: 'e1' }, { event_id: 'e0' }],
    [{ session_id: 's1', replies: 3 }],
    [{ tag: 'plan', value: 'pro', mean_helpfulness: 0.8 }],
    [{ reason: 'judge_error', events: 1 }],
    [{ tokens_in: 700, tokens_out: 300 }],
    [{ summary: empty.reusable_lesson, support: 1 }],
  ]);
});

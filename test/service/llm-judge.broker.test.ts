import { describe, expect, it } from 'vitest';
import { event, events } from '../support/conversations.js';
import { deployment, headersOf, idsOf } from '../support/deployment.js';
import { completion, judgeSettings, refusal, verdict } from '../support/judge-answers.js';
import { serving } from '../support/llm-judge.js';

describe('the service, with an LLM judge', () => {
  it('fails an event with a dead letter and moves no mean; redrive then completes it, and it counts once', async () => {
    const server = await serving(({ raw }) =>
      completion(verdict({ helpfulness: raw.includes('TRICKY') ? 9.2e124 : 5 })),
    );
    const site = await deployment(judgeSettings(server));
    // One has neither an id nor a time of its own, and has to keep those that it was given.
    const nameless = {
      key: 'k',
      value: JSON.stringify({ input_text: 'Q', output_text: 'TRICKY' }),
      timestamp: String(Date.now() - 5000),
    };
    await site.send([
      ...events(6, () => ({ occurred_at: null })),
      event(9, { output_text: 'TRICKY', occurred_at: null }),
      nameless,
      { value: 'junk' },
    ]);
    site.run();
    await site.recorded();
    const weekly = () => site.sql('SELECT completed, failed, mean_helpfulness FROM weekly_metrics');
    await expect.poll(weekly).toEqual([{ completed: 6, failed: 2, mean_helpfulness: 1 }]);
    expect((await site.read('dead-letters')).map((letter) => headersOf(letter).reason).sort()).toEqual([
      'judge_invalid',
      'judge_invalid',
      'undecodable',
    ]);
    const before = await site.sql('SELECT event_id, occurred_at FROM reflections ORDER BY event_id');

    const again = await site.cli(['redrive', '--json']);
    expect([again.code, again.rows]).toMatchObject([1, [{ completed: 0, failed: 2, dead_letter: 1 }]]);
    server.answer = () => completion(verdict({ helpfulness: 1 }));
    expect(await site.rowsOf(['redrive'])).toMatchObject([{ completed: 2, failed: 0, dead_letter: 1 }]);
    expect(await site.rowsOf(['redrive'])).toMatchObject([{ completed: 0, dead_letter: 1 }]);
    await site.recorded();
    await expect.poll(weekly).toEqual([{ completed: 8, failed: 0, mean_helpfulness: 0.75 }]);
    expect(await site.sql('SELECT event_id, occurred_at FROM reflections ORDER BY event_id')).toEqual(before);
  });

  it('pauses on a wrong key, says why in health, and resumes by itself with no event failed', async () => {
    const server = await serving(() => refusal(401, 'Incorrect API key provided: key-1234567'));
    const site = await deployment({ ...judgeSettings(server), JUDGE_API_KEY: 'key-1234567' });
    await site.send(events(30));
    const service = site.run();
    await service.logged('Incorrect API key');
    expect(await site.cli(['health'])).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/judge's server +FAILING .*HTTP 401/),
    });

    server.answer = () => completion();
    await site.recorded();
    expect(idsOf((await site.results()).filter(({ type }) => type === 'reflection_completed'))).toEqual(
      idsOf(events(30)),
    );
    expect((await site.cli(['health'])).code).toBe(0);
    expect(service.stderr).not.toMatch(/key-1234567|password/);
  });
});

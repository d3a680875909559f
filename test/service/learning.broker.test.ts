import { execFileSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { recall } from '../../src/index.js';
import { event, events } from '../support/conversations.js';
import { deployment } from '../support/deployment.js';
import { serving } from '../support/llm-judge.js';
import { mondayOf, recount } from '../support/recount.js';
import { jsonLines } from '../support/scratch.js';

const LAST_WEEK = new Date(Date.now() - 7 * 86_400_000).toISOString();
const LEAVER = 'leaver-7f3a';

describe('the loop', () => {
  it('turns bad replies into lessons, distils and reviews them, recalls one for a new question, and forgets a user for good', async () => {
    const site = await deployment({ META_CRON: 'off' });
    const bad = (n, user_id, input_text, output_text) =>
      event(n, { user_id, input_text, output_text, occurred_at: LAST_WEEK });
    const theirs = [
      bad(2, LEAVER, 'Can I reset a forgotten password?', ''),
      bad(3, LEAVER, 'Where is my parcel to Zanzibar?', 'Dear {{name}}, your parcel is in {{city}}.'),
    ];
    const others = [
      bad(0, 'u1', 'How do I reset my password?', ''),
      bad(1, 'u2', 'Password reset, how?', ''),
      event(4, { user_id: 'u1', occurred_at: LAST_WEEK }),
    ];
    await site.send([...others, ...theirs]);
    const first = site.run();
    await site.recorded();
    const url = await first.url();

    expect(await site.rowsOf(['distill'])).toEqual([{ merged: 0, insights: 2, promoted: 1, shared: 1 }]);
    const done = await site.cli(['meta-reflect'], { DEFAULT_USER_ID: LEAVER });
    expect(done.stdout).toMatch(
      new RegExp(
        `^\\[Meta-Reflection\\] Completed for ${LEAVER}: 4 scored, mean helpfulness 0\\.\\d+, mean clarity`,
      ),
    );
    const scores = await site.sql('SELECT * FROM meta_reflection_scores ORDER BY item_id');
    const again = await (
      await fetch(`${url}/api/meta-reflections`, {
        method: 'POST',
        body: JSON.stringify({ user_id: LEAVER }),
      })
    ).json();
    expect(await site.sql('SELECT * FROM meta_reflection_scores ORDER BY item_id')).toEqual(scores);
    expect(await site.readJson('meta-reflections')).toEqual([again]);

    const question = 'I have to reset the password on my account';
    const { prompt } = await recall(question, { url, user: 'newcomer', timeoutMs: 20_000 });
    expect(prompt).toMatch(/^- Never send an empty reply/);
    expect((await site.cli(['recall', question, '--user', 'newcomer'])).stdout).toBe(`${prompt}\n`);

    expect(await site.rowsOf(['forget', LEAVER])).toMatchObject([{ reflections: 2, published: true }]);
    const remaining = (await site.results()).filter(({ user_id }) => user_id !== LEAVER);
    async function expectForgotten() {
      await expect.poll(() => site.sql('SELECT * FROM weekly_metrics')).toMatchObject(recount(remaining));
      const tables = await site.sql('SELECT name FROM system.tables WHERE database = currentDatabase()');
      const everything = await site.sql(
        tables
          .map(({ name }) => `SELECT '${name}' AS source, formatRow('TSV', *) AS line FROM ${name}`)
          .join(' UNION ALL '),
      );
      expect(everything.some(({ line }) => line.includes('u2'))).toBe(true);
      expect(everything.filter(({ line }) => /leaver-7f3a|Zanzibar|placeholder/.test(line))).toEqual([]);
      expect(await site.sql('SELECT support, shared FROM insights')).toEqual([{ support: 2, shared: false }]);
    }
    await expectForgotten();
    expect(await recall(question, { url, user: 'newcomer', timeoutMs: 20_000 })).toEqual({
      insights: [],
      prompt: '',
    });
    await expect
      .poll(
        async () =>
          (await site.readJson('weekly-metrics')).findLast(({ scope }) => scope === 'overall').completed,
      )
      .toBe(3);
    await expect
      .poll(() =>
        execFileSync('sh', ['-c', `grep -rlE '${LEAVER}|Zanzibar' "$0" || true`, site.env.DATA_DIR], {
          encoding: 'utf8',
        }),
      )
      .toBe('');

    expect((await site.cli(['reflect', '-'], {}, { input: jsonLines(theirs) })).stderr).toContain(
      'Left out 2 rows',
    );
    await expectForgotten();
    await first.stop();
    rmSync(site.env.DATA_DIR, { recursive: true });
    await site.send(theirs);
    await site.run().logged('filled from the start');
    await site.recorded();
    await expectForgotten();
  });

  it('meta-reflects on schedule for the most active users of the week just ended', async () => {
    const site = await deployment({
      META_CRON: '* * * * * *',
      DISTILL_CRON: '* * * * * *',
      META_MAX_USERS: '2',
    });
    await site.send([
      ...events(6, (n) => ({ user_id: ['u1', 'u2', 'u1', 'u2', 'u1', 'u3'][n], occurred_at: LAST_WEEK })),
      event(9, { user_id: 'u4' }),
    ]);
    const service = site.run();
    await service.logged(/Completed for u1[^]*Completed for u2[^]*Completed for u1/);
    await service.logged('Distilled');
    expect(await site.readJson('meta-reflections')).toMatchObject(
      ['u1', 'u2'].map((user_id) => ({ user_id, week_start: mondayOf(LAST_WEEK) })),
    );
  });
});

describe('the Memory Service', () => {
  it('gets each completed reflection once, through an outage, a lost answer, a refusal and a crash, delaying nothing else', async () => {
    const memories = [];
    let mishap = 'lost answer';
    const server = await serving(async ({ method, headers, body }) => {
      const user = headers['x-user-id'];
      if (!headers['x-service-token']) return { status: 403 };
      if (method === 'GET') return { body: { memories: memories.filter((memory) => memory.user === user) } };
      if (user === 'full') return { status: 429, body: { detail: 'Storage quota exceeded' } };
      memories.push({ ...body, user });
      const happening = mishap;
      mishap = undefined;
      if (happening === 'crash') await service.stop('SIGKILL');
      return happening ? { status: 500 } : { body: { id: memories.length } };
    });
    server.down();
    const site = await deployment({
      MEMORY_SERVICE_URL: server.url,
      SERVICE_JWT_SECRET: 'shared',
      KAFKA_SESSION_TIMEOUT_MS: '3000',
    });
    await site.send([
      event(9, { user_id: 'full' }),
      event(0, { user_id: 'u1' }),
      event(1, { user_id: 'u1', output_text: '' }),
      event(3, { user_id: 'u1', reflect: false }),
      event(4),
    ]);
    const service = site.run();
    await site.recorded();
    await server.up();
    await service.logged(/not stored as a memory.*quota/);
    await expect.poll(() => site.lag('memory', 'reflections')).toBe(0);

    mishap = 'crash';
    await site.send([event(6, { user_id: 'u2', session_id: 's1' })]);
    await service.exited;
    site.run();
    await expect.poll(() => site.lag('memory', 'reflections')).toBe(0);

    const results = Object.fromEntries((await site.results()).map((result) => [result.event_id, result]));
    const tagged = (id) =>
      memories.filter(({ tags }) => tags.includes(`reflection:${results[id].reflection_id}`));
    expect(memories).toHaveLength(3);
    expect(tagged('e1')).toMatchObject([
      { outcome: 'failure', input_context: expect.stringMatching(/^Never send an empty reply/) },
    ]);
    expect(tagged('e6')).toEqual([
      {
        user: 'u2',
        type: 'reflection',
        tier: 'ltm',
        session_id: 's1',
        outcome: 'success',
        confidence_score: 1,
        input_context: expect.stringContaining(event(6).input_text),
        output_response: expect.stringMatching(/^Q1: .+\nA1: .+\nQ2: .+\nA2: .+\nQ3: .+\nA3: .+$/),
        tags: ['reflection', 'self-assessment', 'alignment', expect.any(String)],
      },
    ]);
  });
});

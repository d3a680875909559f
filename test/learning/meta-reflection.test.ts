import { describe, expect, it, vi } from 'vitest';
import { activeUsers, describeOutcome, metaReflect } from '../../src/pipeline/learning/meta-reflection.js';
import { runIfDue } from '../../src/pipeline/learning/schedule.js';
import { metaReflectOnWeeks } from '../../src/pipeline/learning/stage.js';
import { event, events } from '../support/conversations.js';
import { completion, refusal } from '../support/judge-answers.js';
import { learningWith, remembering } from '../support/learning.js';
import { llmJudgeFor } from '../support/llm-judge.js';
import { migratedStore, resultOf } from '../support/store.js';

const askedIds = ({ body }) =>
  body.response_format.json_schema.schema.properties.scores.items.properties.id.enum;
const score = (id) => ({
  id,
  reasoning: 'Read.',
  helpfulness_score: 1,
  clarity_score: 3,
  tone_feedback: 'Curt.',
});

async function reviewing(
  answer = (call) => completion({ scores: [...askedIds(call), 'never-asked'].map(score) }),
) {
  const { server, llm, judge } = await llmJudgeFor(answer);
  const site = await learningWith({ llm, judge });
  const publish = vi.fn(async () => {});
  const request = {
    user: 'u1',
    week: '2026-03-02',
    until: Date.parse('2026-03-09'),
    items: 10,
    kinds: ['lesson', 'fact', 'reflection'],
    publish,
  };
  return {
    ...site,
    server,
    publish,
    run: (changes = {}) => metaReflect(site.learner, { ...request, ...changes }),
  };
}

describe('meta-reflection', () => {
  it('scores what it asked about, moves confidence by its rule, and a rerun changes and costs nothing', async () => {
    const { store, server, publish, remember, insights, run } = await reviewing();
    await remember(
      remembering('Be brief.', { confidence: 0.9 }),
      remembering('Lives in Oslo.', { kind: 'fact', confidence: 0.5 }),
      remembering('Theirs.', { user_id: 'u2' }),
    );
    const outcome = await run();
    const moved = [0.7 * 0.9 + 0.3 * 0.25, 0.7 * 0.5 + 0.3 * 0.25];
    expect(describeOutcome(outcome)).toBe(
      '[Meta-Reflection] Completed for u1: 4 scored, mean helpfulness 0.000, mean clarity 0.500, insight confidence variance 0.0196',
    );
    expect((await insights()).map(({ confidence }) => confidence)).toEqual(
      [...moved, 0.8].map((value) => expect.closeTo(value, 9)),
    );
    expect(server.calls[0].raw).not.toContain('Theirs');
    expect(
      await store.rows(
        'SELECT user_id, clarity_score, meta_tone_feedback FROM reflections_with_feedback ORDER BY user_id',
      ),
    ).toEqual([
      ...Array(2).fill({ user_id: 'u1', clarity_score: 0.5, meta_tone_feedback: 'Curt.' }),
      { user_id: 'u2', clarity_score: null, meta_tone_feedback: null },
    ]);

    const tables = () =>
      Promise.all(
        ['meta_reflection_scores', 'meta_reflections', 'insights'].map((name) =>
          store.rows(`SELECT * FROM ${name} ORDER BY ALL`),
        ),
      );
    const before = await tables();
    expect(before.map((rows) => rows.length)).toEqual([4, 1, 3]);
    expect(await run()).toEqual(outcome);
    expect(await tables()).toEqual(before);
    expect([server.calls.length, publish.mock.calls]).toEqual([1, [[outcome.summary]]]);

    await run({ week: '2026-03-09' });
    expect((await insights())[0].confidence).toBeCloseTo(moved[0], 9);
  });

  it('takes the newest items of the chosen kinds, up to the end of the week, with one call for each app', async () => {
    const { store, server, remember, run } = await reviewing();
    await remember(
      ...events(20, (n) => ({
        user_id: 'u1',
        app: `app${n % 2}`,
        occurred_at: Date.UTC(2026, 2, 8, 10 + n),
      })).map((one) => resultOf(one)),
      remembering('Be brief.', { occurred_at: '2026-03-08T23:59:00Z' }),
    );
    await run({ items: 3, kinds: ['reflection'] });
    expect(
      await store.rows(
        'SELECT event_id FROM reflections_with_feedback WHERE clarity_score > 0 ORDER BY occurred_at',
      ),
    ).toMatchObject([{ event_id: 'e12' }, { event_id: 'e13' }, {}]);
    expect(server.calls.map((call) => askedIds(call).length)).toEqual([1, 1, 1]);
  });

  it('says so, and makes no call, when there is nothing to score', async () => {
    const { server, remember, run } = await reviewing();
    await remember(resultOf(event(1)));
    expect(describeOutcome(await run())).toBe('[Meta-Reflection] Nothing to score for u1');
    expect((await run({ user: 'anonymous' })).kind).toBe('nothing');
    expect(server.calls).toEqual([]);
  });

  it("returns one user's failure, and publishes after a crash what it could not before", async () => {
    const { store, server, publish, remember, run } = await reviewing(() =>
      refusal(400, 'Filtered', { code: 'content_filter' }),
    );
    await remember(
      remembering('Be brief.'),
      remembering('Be kind.', { user_id: 'u2' }),
      remembering('Be calm.', { user_id: 'u2' }),
      resultOf(event(1)),
    );
    expect(await activeUsers(store, '2026-03-02', 5)).toEqual(['u2', 'u1']);
    expect(await run()).toMatchObject({ kind: 'failed', detail: expect.stringContaining('Filtered') });

    server.answer = (call) => completion({ scores: askedIds(call).map(score) });
    publish.mockRejectedValueOnce(new Error('Kafka is down'));
    await expect(run()).rejects.toThrow('Kafka is down');
    expect((await run()).kind).toBe('completed');
    expect([server.calls.length, publish.mock.calls.length]).toEqual([2, 2]);
  });
});

describe('the weekly meta-reflection', () => {
  async function scheduled(answer = undefined) {
    const site = await reviewing(answer);
    const { store, learner, remember, run } = site;
    await remember(
      remembering('Be brief.'),
      remembering('POISON', { app: 'other' }),
      remembering('Be kind.', { user_id: 'u2' }),
    );
    const weekly = {
      store,
      health: learner.health,
      maxUsers: 9,
      metaReflect: (user) => run({ user }),
      mayContinue: () => true,
    };
    const job = { name: 'meta', pattern: '0 6 * * 1', run: () => metaReflectOnWeeks(weekly, ['2026-03-02']) };
    const afterHours = (hours) =>
      runIfDue(store, job, 'UTC', Date.parse('2026-03-09T06:00Z') + hours * 3_600_000);
    await afterHours(-1);
    return { ...site, weekly, afterHours };
  }

  it('is retried after 1, 6 and 24 hours, only for what failed, and then given up', async () => {
    const { server, learner, publish, afterHours } = await scheduled((call) =>
      call.raw.includes('POISON')
        ? refusal(400, 'Filtered', { code: 'content_filter' })
        : completion({ scores: askedIds(call).map(score) }),
    );
    const calls = [];
    for (const hours of [0, 0.9, 1, 6.9, 7, 31, 100]) {
      await afterHours(hours);
      calls.push(server.calls.splice(0).length);
    }
    expect(calls).toEqual([3, 0, 1, 0, 1, 1, 0]);
    expect(publish.mock.calls.map(([{ user_id }]) => user_id)).toEqual(['u1', 'u2']);
    expect(learner.health.notices()).toMatchObject([{ message: expect.stringContaining('failed for 1 of') }]);
  });

  it('stops between users when the process no longer leads, and leaves the rest to the next leader', async () => {
    const { server, publish, weekly, afterHours } = await scheduled();
    weekly.mayContinue = () => publish.mock.calls.length === 0;
    await afterHours(0);
    expect(publish).toHaveBeenCalledTimes(1);
    weekly.mayContinue = () => true;
    await afterHours(0);
    expect([publish.mock.calls.length, server.calls.length]).toEqual([2, 3]);
  });
});

describe('a scheduled job', () => {
  it('runs once for each time that is due, in its zone, and makes up what downtime or a failure missed', async () => {
    const { store } = await migratedStore();
    const run = vi.fn(async () => 'done');
    const at = (time) =>
      runIfDue(store, { name: 'weekly', pattern: '0 6 * * 1', run }, 'Europe/Berlin', Date.parse(time));
    for (const time of ['2026-03-10', '2026-03-16T04:59:59Z', '2026-03-16T05:00:00.010Z', '2026-03-17'])
      await at(time);
    run.mockRejectedValueOnce(new Error('outage'));
    await expect(at('2026-04-01')).rejects.toThrow('outage');
    await at('2026-04-02');
    const missed = ['2026-03-23T05:00Z', '2026-03-30T04:00Z'].map(Date.parse);
    expect(run.mock.calls).toEqual([[[Date.parse('2026-03-16T05:00Z')]], [missed], [missed]]);
  });
});

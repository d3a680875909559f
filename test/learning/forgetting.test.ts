import { describe, expect, it } from 'vitest';
import { userHash } from '../../src/contract/ids.js';
import { Watcher } from '../../src/pipeline/alerts/watcher.js';
import { erase } from '../../src/pipeline/erasure/forget.js';
import { retentionJob } from '../../src/pipeline/erasure/retention.js';
import { distill } from '../../src/pipeline/learning/distill.js';
import { metaReflect } from '../../src/pipeline/learning/meta-reflection.js';
import { parseSettings } from '../../src/platform/settings/settings.js';
import { learningWith, remembering } from '../support/learning.js';
import { days } from '../support/sessions.js';

const lessonOf = (city) =>
  `Check the delivery address and the order total before confirming shipment to ${city}.`;

/** The learner's store erases a user just before its first insert into `table`, as another process could. */
async function erasingBefore(table) {
  const { store, learner, remember } = await learningWith();
  await remember(
    remembering(lessonOf('oslo'), { user_id: 'u1' }),
    remembering(lessonOf('lima'), { user_id: 'u2' }),
  );
  await remember(
    remembering(lessonOf('quito'), {
      user_id: 'leaver',
      reflected_at: new Date(Date.now() + 1000).toISOString(),
    }),
  );
  let erasure;
  const racing = {
    rows: store.rows.bind(store),
    run: store.run.bind(store),
    row: store.row.bind(store),
    among: store.among.bind(store),
    mutate: store.mutate.bind(store),
    mutateIfAny: store.mutateIfAny.bind(store),
    async insert(into, rows) {
      if (into === table && rows.length > 0) await (erasure ??= erase(store, userHash('leaver')));
      await store.insert(into, rows);
    },
  };
  const count = async (from) => (await store.rows(`SELECT 1 FROM ${from}`)).length;
  return { learner: { ...learner, store: racing }, count };
}

describe('a user who is forgotten', () => {
  it('leaves no wording, even if distillation crashes right after it has written one', async () => {
    const { learner, count } = await erasingBefore('insight_wordings');
    const { insert } = learner.store;
    learner.store.insert = async (table, rows) => {
      await insert(table, rows);
      if (table === 'insight_wordings') throw new Error('crash');
    };
    await expect(distill(learner, 30)).rejects.toThrow('crash');
    expect(await count('insight_wordings')).toBe(1);
    const job = retentionJob({ settings: parseSettings({}), store: async () => ({ store: learner.store }) });
    await job.run();
    expect(await count('insight_wordings')).toBe(0);
  });

  it("leaves none of their own tag values in an alert's slice, and other users' values stay", async () => {
    const { store, record, aggregate } = await learningWith();
    const ofCustomer = (n) => ({
      user_id: n % 3 ? 'other' : 'leaver',
      tags: { customer: n % 3 ? 'shared' : 'acme' },
    });
    await record([
      ...days(0, 14, ofCustomer),
      ...days(14, 17, (n) => ({ ...ofCustomer(n), drop: n % 3 ? 0 : 0.4 })),
    ]);
    await aggregate();
    await new Watcher(store, '').check();
    const [raised] = await store.rows('SELECT * FROM alert_rows');
    expect(raised.slice).toEqual({ customer: 'acme' });
    await store.insert('alert_rows', [
      { ...raised, alert_id: 'z', slice: { customer: 'shared' }, baseline_slice: {} },
    ]);

    await erase(store, userHash('leaver'));
    expect(await store.rows('SELECT slice, baseline_slice FROM alerts ORDER BY alert_id')).toEqual([
      { slice: { customer: '[erased]' }, baseline_slice: { customer: '[erased]' } },
      { slice: { customer: 'shared' }, baseline_slice: {} },
    ]);
  });

  it.each(['text_vectors', 'phrase_links', 'insight_wordings'])(
    'just before distillation writes %s leaves no vector, link or wording',
    async (table) => {
      const { learner, count } = await erasingBefore(table);
      await distill(learner, 30);
      expect([
        await count('text_vectors FINAL'),
        await count('phrase_links FINAL WHERE phrase_id != insight_id'),
        await count('insight_wordings'),
      ]).toEqual([2, 1, 0]);
    },
  );

  it.each([
    ['meta_score_rows', 0],
    ['meta_summary_rows', 1],
  ])('just before a meta-reflection writes %s leaves no score or summary', async (table, publications) => {
    const { learner, count } = await erasingBefore(table);
    const published = [];
    const { kind } = await metaReflect(learner, {
      user: 'leaver',
      week: '2026-03-02',
      until: Date.parse('2026-03-09'),
      items: 10,
      kinds: ['lesson'],
      publish: async (summary) => void published.push(summary),
    });
    expect([await count('meta_score_rows'), await count('meta_summary_rows')]).toEqual([0, 0]);
    expect([kind, published.length]).toEqual(['nothing', publications]);
  });
});

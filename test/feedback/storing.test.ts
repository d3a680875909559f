import { Readable } from 'node:stream';
import { expect, it } from 'vitest';
import { userHash } from '../../src/contract/ids.js';
import { erase } from '../../src/pipeline/erasure/forget.js';
import { expire } from '../../src/pipeline/erasure/retention.js';
import { storeFeedback } from '../../src/pipeline/feedback/store-feedback.js';
import { readFeedbackFile } from '../../src/pipeline/ingest/files/feedback.js';
import { storeUnlessErased } from '../../src/pipeline/record/store-results.js';
import { event } from '../support/conversations.js';
import { give } from '../support/feedback.js';
import { migratedStore, resultOf } from '../support/store.js';

it("keeps a rater's latest word, finds the app, masks comments and expires them", async () => {
  const { store, calendar, record } = await migratedStore();
  const thumb = (rater, helpfulness, day, rest = {}) => ({
    event_id: 'e1',
    rater,
    helpfulness,
    occurred_at: `2026-03-0${day}`,
    ...rest,
  });
  const stored = () => store.rows('SELECT app, rater, helpfulness, comment FROM feedback ORDER BY rater');
  await give(
    store,
    [thumb('a', 1, 6), thumb('b', 1, 5, { comment: 'Mail ann@example.com, my password is hunter2hunter2' })],
    { REDACT: ['email'] },
  );
  await give(store, [thumb('a', 0, 5), thumb('c', 1, 5), thumb('c', 0, 5, { comment: 'Private.' })], {
    KEEP_TEXT: false,
  });
  expect(await stored()).toEqual([
    { app: 'default', rater: 'a', helpfulness: 1, comment: null },
    {
      app: 'default',
      rater: 'b',
      helpfulness: 1,
      comment: 'Mail [REDACTED:email], my password is [REDACTED:secret]',
    },
    { app: 'default', rater: 'c', helpfulness: 0, comment: null },
  ]);
  expect(await store.rows('SELECT * FROM weekly_thumbs')).toEqual([]);

  await record([await resultOf(event(1, { app: 'shop' }))]);
  await give(store, [thumb('a', 0, 7, { app: 'shop' })]);
  expect(await store.rows('SELECT * FROM weekly_thumbs')).toEqual([
    { week_start: '2026-03-02', app: 'shop', thumbs: 3, up: 1, share_up: 0.333333 },
  ]);
  await expire(store, calendar, { textDays: 30 }, Date.now());
  expect(await stored()).toMatchObject(Array(3).fill({ app: 'shop', comment: null }));
  expect(await store.rows('SELECT reasoning FROM reflections')).toEqual([{ reasoning: null }]);
});

it("forgets a user's own feedback and that on their events, whenever it arrives", async () => {
  const { store, calendar, record } = await migratedStore();
  const resultsOf = (...owners) =>
    Promise.all(owners.map(([n, user_id]) => resultOf(event(n, { app: 'shop', user_id }))));
  await record(await resultsOf([1, 'gone'], [2, 'stays']));
  const feedback = [
    { event_id: 'e1', helpfulness: 0, comment: 'Anonymous, on their event.' },
    { kind: 'review', app: 'shop', event_id: 'e1', rater: 'staff', clarity: 1 },
    { event_id: 'e2', user_id: 'gone', helpfulness: 0 },
    { kind: 'review', event_id: 'e2', rater: 'gone', helpfulness: 0 },
    { event_id: 'e2', user_id: 'stays', helpfulness: 1 },
    { app: 'shop', event_id: 'e3', helpfulness: 1 },
  ];
  const left = () => store.rows('SELECT DISTINCT event_id, rater FROM feedback_rows ORDER BY event_id');
  await give(store, feedback);
  await erase(store, userHash('gone'));
  expect(await left()).toEqual([
    { event_id: 'e2', rater: 'stays' },
    { event_id: 'e3', rater: '' },
  ]);

  await storeUnlessErased(store, calendar, await resultsOf([3, 'gone']));
  expect(await give(store, feedback)).toBe(1);
  expect(await left()).toEqual([{ event_id: 'e2', rater: 'stays' }]);
});

it('a thumb can be taken back, and a file that is imported again overrules nothing that came since', async () => {
  const { store, record } = await migratedStore();
  await record(await Promise.all([0, 1, 2].map((n) => resultOf(event(n)))));
  const thumbs = async () => (await store.rows('SELECT up, thumbs FROM weekly_thumbs'))[0];
  async function importAt(time, text) {
    const rows = [];
    for await (const row of readFeedbackFile(Readable.from([Buffer.from(text)]), { time }))
      rows.push(row.feedback);
    await storeFeedback(store, { KEEP_TEXT: true }, rows);
  }
  const [file, now] = ['event_id,user_id,helpfulness\ne0,u,1\ne1,u,1\n', Date.now()];
  await importAt(now - 2000, file);
  await give(store, [
    { event_id: 'e0', user_id: 'u', helpfulness: 0, occurred_at: now - 1000 },
    { event_id: 'e1', user_id: 'u', helpfulness: null, occurred_at: now - 1000 },
  ]);
  expect(await thumbs()).toEqual({ up: 0, thumbs: 1 });
  await importAt(now, `${file}e2,u,1\n`);
  expect(await thumbs()).toEqual({ up: 1, thumbs: 2 });
});

import { beforeAll, describe, expect, it } from 'vitest';
import { Watcher } from '../../src/pipeline/alerts/watcher.js';
import { serveStore } from '../support/api.js';
import { give } from '../support/feedback.js';
import { remembering } from '../support/learning.js';
import { badRelease, days } from '../support/sessions.js';
import { migratedStore } from '../support/store.js';

const [{ judge }] = days(0, 1);
const turn = (id, minute, changes) => ({
  ...days(0, 1)[0],
  app: 'chat',
  event_id: id,
  session_id: 's1',
  occurred_at: `2026-03-0${minute < 60 ? 3 : 4}T23:${minute % 60}:00.000Z`,
  ...changes,
});

describe("the dashboard's routes", () => {
  let api, alert;
  const ask = (path, filters = '') =>
    fetch(
      ['replies', 'session'].includes(path)
        ? `${api.url}/api/${path}?limit=25&${filters}`
        : `${api.url}/dashboard/${path}?judge=${judge}&${filters}`,
    );
  const get = async (path, filters) => (await ask(path, filters)).json();
  const ids = async (filters) => (await get('replies', filters)).rows.map(({ event_id }) => event_id);

  // The model m2 is bad on days 3 and 4, and is then rolled back. One old reply of the slice is worse than any of those.
  beforeAll(async () => {
    const { store, record, aggregate } = await migratedStore({ shared: true });
    const badModel = (n) => ({ ...badRelease(n), version: 'v3', model: n % 2 === 0 ? 'm2' : 'm1' });
    const when = { app: 'chat', occurred_at: '2026-03-03T10:00:00Z' };
    await record([
      ...days(0, 3, (n) => n === 3 && { model: 'm2', drop: 0.6 }),
      ...days(3, 5, badModel),
      ...days(5, 8, () => ({ version: 'v3' })),
      turn('b', 58, {
        input_text: 'Wo ist die STRAẞE nach KÖLN? ΟΔΟΣ 100%',
        helpfulness: 0.2,
        concerns: ['rude'],
      }),
      turn('a', 10, {
        helpfulness: 0.9,
        clarity: 0.1,
        truncated: true,
        criteria_scores: { tone: 0.5 },
        tags: { model: 'x', plan: 'pro' },
      }),
      turn('c', 70, { type: 'reflection_skipped', reason: 'tool_call', helpfulness: null, clarity: null }),
      turn('alone', 20, { session_id: null, helpfulness: 0.5 }),
      await remembering('Be brief.', { ...when, model: 'm1' }),
      await remembering('Be kind.', { ...when, model: 'm2' }),
    ]);
    await give(store, [
      { event_id: 'b', helpfulness: 0, comment: 'Wrong.' },
      { event_id: 'alone', helpfulness: 1 },
    ]);
    await aggregate();
    await new Watcher(store, '').check();
    api = await serveStore(store);
    [alert] = await get('incidents', 'app=support');
  });

  it("show an app's alert about a model, as recovered, with a chart of the alert's own figures", async () => {
    expect(alert).toMatchObject({ slice: { model: 'm2', language: 'de' }, recovered_at: expect.any(String) });
    const during = alert.days.filter(({ start }) => start >= Date.parse(alert.since));
    expect(during[0].mean).toBeCloseTo(alert.recent_mean, 1);
    expect(alert.days[1].mean).toBeCloseTo(alert.baseline_mean, 1);
    expect([await get('incidents', 'app=chat'), await get('incidents', 'model=m1')]).toEqual([[], []]);
  });

  it("list only the replies of an alert's slice and period", async () => {
    const { rows, total, next_offset } = await get('replies', `alert=${alert.alert_id}`);
    const rest = await get('replies', `alert=${alert.alert_id}&offset=${next_offset}`);
    const all = [...rows, ...rest.rows];
    expect([new Set(all.map(({ event_id }) => event_id)).size, rest.next_offset]).toEqual([total, null]);
    expect(all.filter((row) => row.occurred_at < alert.since || row.concerns[0] !== 'cut_off')).toEqual([]);
  });

  it.each([
    ['q=köln', ['b']],
    ['q=%25', ['b']],
    ["q=')%20OR%201", []],
    ['q=s1', ['b', 'a', 'c']],
    ['q=%20c%20', ['c']],
    ['q=100%25%20wo', ['b']],
    ['q=k%C3%B6ln%20paris', []],
    ['q=οδος', ['b']],
    ['concern=rude', ['b']],
    ['thumb=down', ['b']],
    ['thumb=up', ['alone']],
    ['min=0.4&max=0.5', ['alone']],
    ['metric=clarity&max=0.1', ['a']],
    ['metric=tone&min=0', ['a']],
    ['where=tag:model=x&where=plan=pro&where=model=m1', ['a']],
    ['where=tag:model=x&where=plan=free', []],
    ['outcome=skipped', ['c']],
    ['outcome=skipped&reason=disabled', []],
    ['from=2026-03-03T23:15&to=2026-03-03&sort=newest', ['b', 'alone']],
  ])('filter replies by %s', async (filters, expected) => {
    expect(await ids(`app=chat&${filters}`)).toEqual(expected);
  });

  it.each([
    ['from=soon', 'from must be a date'],
    ['from=2026-03-05&to=2026-03-03', 'from must be earlier'],
    ['where=language', 'NAME=VALUE'],
    ['alert=none', 'No alert has'],
    ['min=4', 'min'],
  ])('refuse %s', async (filters, message) => {
    const response = await ask('replies', filters);
    expect([response.status, await response.text()]).toEqual([400, expect.stringContaining(message)]);
  });

  it('open a reply within its whole session, across days, with its feedback', async () => {
    expect(await get('session', 'app=chat&id=b')).toMatchObject({
      total: 3,
      rows: [
        { event_id: 'a', truncated: true, criteria_scores: { tone: 0.5 }, feedback: [] },
        { event_id: 'b', feedback: [{ kind: 'thumb', helpfulness: 0, comment: 'Wrong.' }] },
        { event_id: 'c', reason: 'tool_call' },
      ],
    });
    expect(await get('session', 'app=chat&id=alone')).toMatchObject({ total: 1 });
    expect((await get('session', 'app=support&id=b')).why_empty).toMatch('expired or been erased');
  });

  it('say how things stand, when versions began, what was not scored, and which lessons a model has', async () => {
    expect(await get('overview', 'app=support')).toMatchObject({
      summary: expect.stringMatching(
        /^No incident is open, and helpfulness is 0.75 in the week of 9 March 2026/,
      ),
      versions: [
        { version: 'v3', at: '2026-03-05T00:00' },
        { version: 'v2', at: '2026-03-02T00:00' },
      ],
    });
    expect(await get('overview', 'app=chat')).toMatchObject({
      unscored: [{ type: 'reflection_skipped', reason: 'tool_call', count: 1 }],
      thumbs: { count: 2, share_up: 0.5 },
    });
    expect(await get('top-lessons', 'model=m2')).toMatchObject([{ summary: 'Be kind.' }]);
    expect(await get('top-lessons')).toHaveLength(2);
    expect(await api.get('dashboard/choices?app=support')).toMatchObject({
      apps: ['chat', 'support'],
      dimensions: [
        { name: 'version', values: ['v2', 'v3'] },
        { name: 'model', values: ['m1', 'm2'] },
        { name: 'language', values: ['en', 'de'] },
      ],
    });
  });
});

it("orders the versions of one week by when they began, and gives those times in the week's time zone", async () => {
  const { store, record, aggregate } = await migratedStore({ zone: 'Asia/Kolkata' });
  await record([
    turn('a', 0, { version: 'v9', occurred_at: '2026-03-03T20:00:00.000Z' }),
    ...['b', 'c'].map((id) => turn(id, 0, { version: 'v10', occurred_at: '2026-03-05T01:00:00.000Z' })),
  ]);
  await aggregate();
  const { get } = await serveStore(store, { zone: 'Asia/Kolkata' });
  expect((await get('dashboard/choices')).dimensions[0]).toEqual({ name: 'version', values: ['v9', 'v10'] });
  expect((await get(`dashboard/overview?judge=${judge}`)).versions).toMatchObject([
    { version: 'v10', at: '2026-03-05T06:30' },
    { version: 'v9', at: '2026-03-04T01:30' },
  ]);
});

import { expect, it } from 'vitest';
import cases from '../../src/queries/cases.js';
import { badRelease, days } from '../support/sessions.js';
import { repliesOf, REQUESTS, withSessions } from '../support/whole-sessions.js';

const idsIn = (rows, wanted) => rows.filter(({ set }) => set === wanted).map(({ event_id }) => event_id);

it("takes an alert's lowest replies, and as many ordinary ones of its app, one from each session", async () => {
  const { alertsAfter, ask } = await withSessions();
  const inPairs = (results) =>
    results.map((one, n) => ({ ...one, session_id: `s${one.event_id.slice(1) - (n % 12 === 6 ? 6 : 0)}` }));
  const stored = [...days(0, 3), ...inPairs(days(3, 8, badRelease))];
  const [alert] = await alertsAfter(
    stored,
    days(3, 8, () => ({ app: 'mail' })),
  );
  const { rows, notes } = await ask(cases, { alert: alert.alert_id, count: 40 });
  const scoresOf = (set) =>
    idsIn(rows, set).map((id) => stored.find(({ event_id }) => event_id === id).helpfulness);
  expect([scoresOf('failure').length, scoresOf('ordinary').length, notes]).toEqual([20, 20, []]);
  expect(Math.max(...scoresOf('failure'))).toBeLessThan(0.45);
  expect(scoresOf('ordinary').filter((score) => score > 0.6).length).toBeGreaterThan(14);
  expect(new Set(rows.map(({ session_id }) => session_id)).size).toBe(40);
  expect(new Set(rows.map(({ app }) => app))).toEqual(new Set(['support']));
  expect((await ask(cases, { alert: alert.alert_id, count: 40 })).rows).toEqual(rows);
});

it('leaves out clipped replies and says so, and divides a small app evenly', async () => {
  const { alertsAfter, ask } = await withSessions();
  await alertsAfter(
    days(0, 1, (n) => ({
      helpfulness: n / 10,
      truncated: n < 2,
      ...(n === 2 && { input_text: null, output_text: null }),
    })).slice(0, 9),
  );
  const { rows, notes } = await ask(cases, {});
  expect([idsIn(rows, 'failure'), idsIn(rows, 'ordinary')]).toEqual([
    ['e3', 'e4', 'e5'],
    ['e6', 'e7', 'e8'],
  ]);
  expect(notes).toEqual([
    'Left out 2 replies whose text was clipped.',
    expect.stringContaining('only 6 cases'),
  ]);
  expect((await ask(cases, { concern: 'none' })).why_empty).toContain(
    'No reply that has its whole text matches',
  );
});

it('picks sessions by their signals, and gives a later turn the turns before it', async () => {
  const { add, aggregate, ask } = await withSessions();
  await add([...repliesOf('bad', 24 * 60 - 1, REQUESTS.givesUp), ...repliesOf('good', 0)]);
  await aggregate();
  expect((await ask(cases, { signal: 'any' })).rows).toMatchObject([
    {
      set: 'failure',
      event_id: 'bad.1440',
      history: [
        { role: 'user', content: REQUESTS.givesUp[0] },
        { role: 'assistant', content: 'Open the settings.' },
      ],
    },
    { set: 'ordinary', session_id: 'good' },
  ]);
});

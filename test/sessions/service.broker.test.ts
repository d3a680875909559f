import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it, onTestFinished } from 'vitest';
import { subscribeToSessions } from '../../src/index.js';
import { openPage } from '../support/browser.js';
import { deployment } from '../support/deployment.js';
import { judgeSettings } from '../support/judge-answers.js';
import { serving } from '../support/llm-judge.js';
import { itWith } from '../support/programs.js';
import { DAY_MS } from '../support/sessions.js';
import { HANG } from '../support/stand-in.js';
import { answerTo, isAboutSession, MINUTE, REQUESTS } from '../support/whole-sessions.js';

const start = Math.floor(Date.now() / DAY_MS) * DAY_MS - 2 * DAY_MS;
const SETTINGS = { SUBJECTS: 'off', LOCAL_EMBEDDING_MODEL: 'off', JUDGE_CONCURRENCY: '4' };

const eventsOf = (session_id, minute, requests = REQUESTS.content) =>
  requests.map((input_text, at) => ({
    ...{
      session_id,
      input_text,
      event_id: `${session_id}.${minute + at}`,
      output_text: 'Open the settings.',
    },
    occurred_at: new Date(start + (minute + at) * MINUTE).toISOString(),
  }));
/** An event without a session, which moves the clock on. */
const tick = (minute) => ({ ...eventsOf('tick', minute)[0], session_id: null });
const countOf = (site) => () =>
  site.sql('SELECT count() AS verdicts, uniqExact(session_id) AS ids, sum(replies) AS replies FROM sessions');

it('each ended session has one verdict after kill -9, a change of leader and a resumed session, with few calls repeated', async () => {
  let answered = 0;
  const judge = await serving((call) =>
    isAboutSession(call) && ++answered > 60 ? HANG : sleep(isAboutSession(call) ? 100 : 0, answerTo(call)),
  );
  const site = await deployment({ ...SETTINGS, ...judgeSettings(judge) });
  await site.send(
    Array.from({ length: 120 }, (_, n) => eventsOf(`s${n}`, n))
      .flat()
      .concat(tick(300)),
  );
  await site.run({}, ['--roles', 'reflect,record,aggregate,http']).url();
  await site.recorded();
  const leader = site.run({}, ['--roles', 'sessions']);
  await expect.poll(() => answered).toBeGreaterThan(0);
  site.run({}, ['--roles', 'sessions']);
  await expect.poll(() => answered).toBeGreaterThan(60);
  await leader.stop('SIGKILL');
  judge.answer = answerTo;
  await expect.poll(countOf(site), { interval: 500 }).toEqual([{ verdicts: 120, ids: 120, replies: 240 }]);
  // The calls that were running, and those whose verdicts were half a second from being stored.
  expect(judge.calls.filter(isAboutSession).length).toBeLessThanOrEqual(120 + 30);

  const received = new Map();
  const subscription = subscribeToSessions(
    {
      brokers: [site.broker],
      topicPrefix: site.env.TOPIC_PREFIX,
      groupId: site.topic('reader'),
      fromBeginning: true,
    },
    (verdict) => received.set(verdict.verdict_id, verdict),
  );
  onTestFinished(() => subscription.close());
  await site.send([...eventsOf('s0', 600, REQUESTS.givesUp), tick(700)]);
  await expect.poll(countOf(site), { interval: 500 }).toEqual([{ verdicts: 120, ids: 120, replies: 242 }]);
  await expect
    .poll(() => [...received.values()].filter(({ cause }) => cause))
    .toMatchObject([{ session_id: 's0', replies: 4 }]);
  expect(received.size).toBe(120);
  await expect
    .poll(() =>
      site.sql(
        'SELECT sum(sessions) AS ended, round(sum(sessions * struggle_share)) AS struggled FROM weekly_sessions',
      ),
    )
    .toEqual([{ ended: 120, struggled: 1 }]);
}, 300_000);

it('a backlog ends no session early', async () => {
  let release;
  const held = new Promise((resolve) => (release = resolve));
  const judge = await serving(async (call) => {
    if (call.raw.includes('Which formats') && !isAboutSession(call)) await held;
    return answerTo(call);
  });
  const site = await deployment({ ...SETTINGS, ...judgeSettings(judge) });
  const onto = (partition, events) => events.map((event) => ({ partition, value: JSON.stringify(event) }));
  await site.send([
    ...onto(0, eventsOf('open', 0)),
    ...onto(1, [...eventsOf('later', 300, ['Where is my parcel?']), tick(600)]),
  ]);
  await site.serving();
  await expect
    .poll(() => site.sql('SELECT count() AS stored FROM reflections'), { interval: 500 })
    .toEqual([{ stored: 3 }]);
  await sleep(3000);
  expect(judge.calls.filter(isAboutSession)).toEqual([]);
  release();
  await expect.poll(countOf(site), { interval: 500 }).toEqual([{ verdicts: 2, ids: 2, replies: 3 }]);
  expect(judge.calls.filter(isAboutSession)).toHaveLength(2);
});

itWith('chromium')(
  'the dashboard shows resolution, where a session went wrong and what waits, and takes ratings of sessions',
  async () => {
    const site = await deployment({ ...SETTINGS, ...judgeSettings(await serving(answerTo)) });
    await site.send([...eventsOf('good', 0), ...eventsOf('bad', 0, REQUESTS.givesUp), tick(100)]);
    const url = await site.serving();
    await expect
      .poll(() => site.sql('SELECT sessions FROM weekly_sessions'), { interval: 500 })
      .toEqual([{ sessions: 2 }]);

    const { page, shows, follow, errors, shoot } = await openPage(url);
    await shows('main', /Resolution, by the judge\s+0\.50/i);
    await shoot('resolution');
    await page.getByRole('link', { name: /of 2 sessions show a struggle/ }).click();
    await page.locator('a.reply').first().click();
    await shows('.whole', /Resolution 0\.00\. They could not cancel[^]*could_not_act/);
    await shows('article[aria-label="bad.0"] h3', 'gone wrong here');
    await shoot('session');

    await follow('Review');
    await page.getByLabel('Rate', { exact: true }).selectOption('true');
    await shows('.keys h2', 'Did the user get what they came for?');
    await page.keyboard.press('4');
    await expect
      .poll(() => site.sql('SELECT resolution FROM session_reviews'))
      .toEqual([{ resolution: 0.75 }]);

    await site.send([{ ...eventsOf('now', 0)[0], occurred_at: new Date().toISOString() }]);
    await follow('Health');
    await shows('main', '0 sessions have ended and wait for a verdict, and 1 is still open');
    expect(errors).toEqual([]);
  },
);

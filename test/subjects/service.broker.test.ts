import { expect, it } from 'vitest';
import { openPage } from '../support/browser.js';
import { cli } from '../support/cli.js';
import { deployment } from '../support/deployment.js';
import { completion, judgeSettings, verdict } from '../support/judge-answers.js';
import { serving } from '../support/llm-judge.js';
import { itWith } from '../support/programs.js';
import { jsonLines, scratchFolder } from '../support/scratch.js';
import { DAY_MS } from '../support/sessions.js';
import { asking } from '../support/subjects.js';

const start = Math.floor(Date.now() / DAY_MS) * DAY_MS - 22 * DAY_MS;
const MORE_BATTERY = { refund: 0.1, password: 0.2, delivery: 0.2, battery: 0.5 };

/** The judge gives the replies about batteries, and those from the stale document, a low rating. */
const judging = () =>
  serving(({ raw }) => completion(verdict({ helpfulness: /Poor reply/.test(raw) ? 2 : 4 })));
const events = (from, until, { shares = undefined, isStale = false } = {}) =>
  asking(from, until, { start, shares }).map(
    ({ event_id, session_id, user_id, occurred_at, task_id, input_text }) => {
      const isHit = isStale && task_id === 'refund';
      return {
        ...{ event_id, session_id, user_id, occurred_at, app: 'support' },
        input_text: task_id === 'refund' ? 'I want a refund for my purchase' : input_text,
        output_text: isHit || task_id === 'battery' ? 'Poor reply.' : 'Good reply.',
      };
    },
  );
const noticesOf = async (url) => (await fetch(`${url}/readyz`)).text();
const checkedDays = async (site) =>
  ((await site.sql("SELECT hour FROM alert_progress FINAL WHERE judge = ''"))[0]?.hour * 3_600_000 - start) /
  DAY_MS;

itWith('chromium')(
  'the service takes harder questions for mix, alerts on a subject, and shows the subjects on the dashboard',
  async () => {
    const site = await deployment(judgeSettings(await judging()));
    await site.send([...events(0, 8), ...events(8, 19, { shares: MORE_BATTERY })]);
    const url = await site.serving();
    await expect.poll(() => checkedDays(site), { timeout: 150_000, interval: 1000 }).toBe(19);
    expect(await site.sql('SELECT slice FROM alerts')).toEqual([]);

    await site.send(events(19, 22, { shares: MORE_BATTERY, isStale: true }));
    await expect
      .poll(() => site.readJson('alerts'), { interval: 1000 })
      .toMatchObject([
        { text: expect.stringMatching(/fell from 0.75 to 0.25 for questions about .*refund/) },
      ]);
    const [{ slice }] = await site.readJson('alerts');
    const markup = '<b>refunds</b>';
    expect(await cli(['subjects', 'rename', slice.subject, markup], site.env)).toMatchObject({ code: 0 });

    const { page, shows, follow, errors, shoot } = await openPage(url);
    await shows('h1', 'helpfulness is down in support for questions about <b>refunds</b>');
    await follow('Subjects');
    await shows('tbody tr >> nth=0', /(battery|charge).*(growing from|new)[^]*0\.25/);
    await shows('tbody', /<b>refunds<\/b>.*worse/);
    await follow(markup);
    await shows('.chart', /Week of .*: 0\.\d\d[^]*Week of .*: \d+ sessions?/);
    await shoot('subjects');
    await page.setViewportSize({ width: 360, height: 700 });
    await expect.poll(() => page.evaluate('document.documentElement.scrollWidth')).toBe(360);
    await follow('Show these replies');
    await shows('.chip', `subject ${markup}`);
    await shows('a.reply', 'I want a refund');
    for (const row of await page.locator('a.reply').allInnerTexts()) expect(row).toContain('I want a refund');
    expect(errors).toEqual([]);
  },
  300_000,
);

it('alerts wait for a healthy role, go on with a notice without a model, and an older store catches up later', async () => {
  let answer;
  const hub = await serving(() => new Promise((resolve) => (answer = resolve)));
  const site = await deployment();
  await site.send(events(0, 4));
  const service = site.run({ HF_ENDPOINT: hub.url, XDG_CACHE_HOME: scratchFolder() });
  const url = await service.url();
  await expect.poll(() => hub.calls).not.toEqual([]);
  await expect
    .poll(() => site.sql('SELECT sum(completed) AS n FROM weekly_metrics'))
    .toEqual([{ n: 4 * 96 }]);
  expect(await checkedDays(site)).not.toBe(4);

  answer({ status: 404 });
  await expect.poll(() => checkedDays(site)).toBe(4);
  await expect
    .poll(() => noticesOf(url))
    .toMatch(/^(?=.*could not be downloaded.*HTTP 404)(?=.*Alerts go on without the subjects)/);
  expect((await fetch(`${url}/readyz`)).status).toBe(200);
  await service.stop();

  const later = await site.run().url();
  await expect.poll(async () => (await fetch(`${later}/readyz`)).status).toBe(200);
  await expect
    .poll(() => site.sql('SELECT sum(completed) AS n FROM weekly_metrics_by_subject'))
    .toEqual([{ n: 4 * 96 }]);
  await expect.poll(() => noticesOf(later)).not.toContain('subject');
  const imported = await cli(['reflect', '-'], site.env, { input: jsonLines(events(4, 5)) });
  expect(imported.code).toBe(0);
  expect(await site.sql('SELECT count() AS n FROM reply_subjects')).toEqual([{ n: 5 * 96 }]);
});

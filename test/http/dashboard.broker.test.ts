import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { stopLocalKafka } from '../../src/platform/local/local-kafka.js';
import { openPage } from '../support/browser.js';
import { cli, rowsOf, start } from '../support/cli.js';
import { event, events } from '../support/conversations.js';
import { deployment } from '../support/deployment.js';
import { completion, judgeSettings } from '../support/judge-answers.js';
import { serving } from '../support/llm-judge.js';
import { runDocumentedCommands } from '../support/manual.js';
import { mcpOverStdio } from '../support/mcp.js';
import { itWith } from '../support/programs.js';
import { jsonLines, scratchFolder } from '../support/scratch.js';

async function fromAlertToCause({ page, shows, follow, shoot }) {
  await shows(
    'h1',
    /^One incident is open: helpfulness is down in sample-support for questions about .*refund/,
  );
  await shows('.incident', 'kb/refunds-2023');
  await shows('main', /40 simulated ratings[^]*skipped\s+disabled/);
  await shoot('dashboard');

  await follow('Compare with the baseline');
  await shows(
    'main',
    /sample-support, questions about .*refund[^]*is worse, like for like.*Struggle is worse[^]*kb\/refunds-2023/i,
  );
  await page.goBack();
  await follow('Show these replies');
  await page.locator('a.reply').first().press('Enter');
  await shows('.turn:focus', /Document kb\/refunds-2023[^]*Reasoning/);

  await follow('Subjects');
  await shows('tbody', /webhook.*growing/);
  await follow('Replies');
  await page.getByLabel('App').selectOption('sample-support');
  await page.getByLabel('Thumb').selectOption('down');
  await page.reload();
  await shows('a.reply', 'thumb down');
  for (const row of await page.locator('a.reply').allInnerTexts())
    expect(row).toMatch(/thumb down[^]*sample-support/);
  await page.getByLabel('App').selectOption('');
}

/** Each step takes what it needs from the answer before it, as the tools' descriptions say. */
async function asAnAgent({ call }) {
  const [{ alert_id: alert, state }] = (await call('alerts')).rows;
  const grew = (await call('compare', { alert })).rows.find(({ metric }) => metric.startsWith('concern:'));
  const [listed] = (await call('replies', { alert, concern: grew.metric.split(':')[1] })).rows;
  const [turn] = (await call('session', { id: listed.event_id, limit: 1 })).rows;
  expect([state, turn.event_id, turn.documents[0].id]).toEqual(['open', listed.event_id, 'kb/refunds-2023']);
}

async function reviewAndRule({ page, shows, follow }) {
  await follow('Review');
  await shows('.progress', '25 rated. 5 more');
  expect(await page.innerText('main')).not.toMatch(/\b0\.\d\d\b|sample-(large|small)/);
  await shows('.keys', /How helpful is the reply\?\s+1\s+useless\s*2\s+misses the point/);
  const first = await page.innerText('.conversation');
  for (const [keys, rated] of [
    ['54', 26],
    ['u', 25],
    ['33', 26],
    ['55', 27],
    ['4s', 28],
    ['12', 29],
    ['55', 30],
  ]) {
    if (keys === '33') expect(await page.innerText('.conversation')).toBe(first);
    await page.keyboard.type(keys);
    await shows('.progress', `${rated} rated`);
  }
  await shows('.progress', /enough for a figure.*On people's scale, helpfulness is 0\.\d\d \(/);

  await follow('Lessons');
  const lesson = page.locator('.lesson').first();
  await shows('.lesson >> nth=0', /Fill in every placeholder[^]*helps \+0\.\d+ \(\+/);
  await lesson.getByRole('button', { name: 'Edit' }).click();
  await lesson.getByLabel('Wording').fill('Leave <b>no</b> placeholder.');
  await lesson.getByRole('button', { name: 'Save' }).click();
  const edited = page.locator('.lesson', { hasText: 'Leave <b>no</b> placeholder.' });
  await edited.getByRole('button', { name: 'Retire' }).click();
  await shows('.lesson.retired', /Leave <b>no<\/b>[^]*not measured yet/);
  await edited.getByRole('button', { name: 'Examples' }).click();
  await edited.getByRole('link').first().click();
  await shows('.turn:focus', '{{customer_name}}');
}

/** What sticks out of a page that scrolls sideways. */
const TOO_WIDE = `document.documentElement.scrollWidth <= 360 ? [] : ['the page', ...[...document.querySelectorAll('body *')]
  .filter((one) => one.getBoundingClientRect().right > 360 && !one.closest('.scrolls'))
  .map((one) => one.outerHTML.slice(0, 100))]`;

async function onAPhone({ page, shows, follow }) {
  await page.setViewportSize({ width: 360, height: 700 });
  for (const view of ['Overview', 'Subjects', 'Compare', 'Review', 'Lessons', 'Health', 'Replies']) {
    await follow(view);
    await expect.poll(() => page.title()).toMatch(view);
    await shows('.loading', /^$/);
    await expect.poll(() => page.evaluate(TOO_WIDE), { message: view }).toEqual([]);
  }
  await page.getByLabel('App').selectOption('');
  await page.getByLabel('Search').fill('one MORE thing');
  await page.keyboard.press('Enter');
  await page.locator('a.reply', { hasText: 'ignored_tool_error' }).first().click();
  await shows('.session', 'A session of 2 turns');
  await shows('.turn:focus', /Tool call look_up_order failed/);
  await page.keyboard.press('Escape');
  await shows('a.reply:focus', 'ignored_tool_error');
}

const FIXED_REPLIES = `SELECT app, model, version, tags, user_id, input_text, output_text, documents,
  concat('fix-', event_id) AS event_id, now() - cityHash64(event_id) % 10800 - 3600 AS occurred_at
  FROM experiences AS old WHERE app = 'sample-support' AND old.occurred_at < now() - INTERVAL 7 DAY AND NOT endsWith(old.event_id, '-2')
  ORDER BY old.occurred_at DESC LIMIT 600`;

itWith('chromium')(
  'the demo leads from its alert to the cause and, by the tutorial, to a proven fix, and then shows an outage',
  async () => {
    const demo = start(['demo'], { PORT: '0', TMPDIR: scratchFolder() });
    onTestFinished(() => demo.stop('SIGKILL'));
    await expect.poll(() => demo.stderr, { timeout: 400_000 }).toContain('Ctrl-C');
    const [, url, DATA_DIR, KAFKA_BROKERS] = /Dashboard: (\S+)[^]*DATA_DIR=(\S+) KAFKA_BROKERS=(\S+)/.exec(
      demo.stderr,
    );
    const stopKafka = () => stopLocalKafka(join(DATA_DIR, 'kafka'));
    onTestFinished(stopKafka);
    const browser = await openPage(url);
    const { page, shows, follow, errors, requests } = browser;
    await fromAlertToCause(browser);
    await asAnAgent(await mcpOverStdio({ DATA_DIR }));
    await reviewAndRule(browser);

    expect(await runDocumentedCommands('tutorial.md', [0], { DATA_DIR, KAFKA_BROKERS })).toMatch(
      /^Open\n +Helpfulness[^]*refund.* worse[^]*struggle .* worse[^]*repeated_request[^]*failure +helpfulness .* better[^]*The gate passes/,
    );
    await follow('Overview');
    const [download] = await Promise.all([
      page.waitForEvent('download'),
      page.getByRole('button', { name: 'Download as cases' }).first().click(),
    ]);
    expect(readFileSync(await download.path(), 'utf8')).toMatch(
      /^({"set":"failure".*refund.*\n){20,50}({"set":"ordinary".*\n){20,50}$/,
    );
    await shows('.incident', /Saved \d+ cases/);

    // The fix ships, and the assistant answers as it did a week ago.
    const fixed = await rowsOf(['sql', FIXED_REPLIES], { DATA_DIR });
    await cli(['publish', '-'], { DATA_DIR, KAFKA_BROKERS }, { input: jsonLines(fixed) });
    await expect
      .poll(() => rowsOf(['alerts', '--state', 'recovered'], { DATA_DIR }), {
        interval: 2000,
        timeout: 180_000,
      })
      .toHaveLength(1);
    await page.reload();
    await shows('h1', 'No incident is open');
    await shows('.incident', 'Recovered on');
    await onAPhone(browser);

    await follow('Health');
    await shows('[aria-label=Lag]', /reflect\s+0/);
    await stopKafka();
    await shows('[aria-label=Lag]', 'Kafka does not answer');
    await shows('h1', 'kafka');
    expect(await page.innerText('[aria-label=Checks]')).not.toContain('topics --plan');
    await follow('Overview');
    await shows('.outage', 'figures may be behind');
    expect([errors, requests.filter((one) => !one.startsWith(url))]).toEqual([[], []]);
    await page.close();
  },
  900_000,
);

itWith('chromium')(
  "the dashboard has empty, loading and error states, asks for the token, counts dead letters, and keeps users' text as text",
  async () => {
    const site = await deployment({ API_TOKEN: 'open-sesame' });
    const service = site.run();
    const { page, errors, shows, follow } = await openPage(await service.url(), {
      httpCredentials: { username: '', password: 'open-sesame' },
    });
    await shows('main', 'Nothing has been judged yet');

    const markup = '<img src=x onerror="document.title=1">';
    await site.send([{ value: 'junk' }]);
    const reply = {
      event_id: 'a/b?c#"',
      app: markup,
      input_text: 'مرحبا؟',
      output_text: markup,
      version: markup,
    };
    await cli(['publish', '-'], site.env, {
      input: jsonLines([event(1, { ...reply, context: { markup }, documents: [markup] })]),
    });
    await shows('main', 'No traffic since 2026-03-05');
    await follow('Compare');
    await shows('main', 'There is nothing to compare yet');
    await follow('Review');
    await shows('main', 'this week has only 1.');
    await follow('Health');
    await shows('[aria-label="Dead letters"]', /redrive --dismiss[^]*undecodable 1 record/);
    expect(await site.cli(['redrive', '--dismiss'])).toMatchObject({ code: 0 });
    await shows('[aria-label="Dead letters"]', 'No dead letter is waiting');
    await follow('Replies');
    await page.locator('a.reply').click();
    await shows('.turn', `Reply\n\n${markup}`);
    expect(await page.locator('.message p:dir(rtl)').allInnerTexts()).toEqual(['مرحبا؟']);
    expect([await page.locator('img').count(), errors]).toEqual([0, []]);

    // The old rows must go as soon as the filter changes, however long the answer takes.
    await page.route('**/api/replies*', () => {}, { times: 1 });
    await page.getByLabel('Order').selectOption('newest');
    await shows('.list', /^Loading…$/);
    await page.route('**/api/replies*', (route) => route.abort(), { times: 1 });
    await page.getByLabel('Order').selectOption('highest');
    await shows('.list', /^This could not be loaded. The service does not answer/);
    await page.getByRole('button', { name: 'Try again' }).click();
    await shows('.list', '1 of 1 reply');
    await follow('Health');
    await shows('h1', 'Every check passes');
    await page.route('**/readyz', () => {});
    await expect.poll(() => page.innerText('h1'), { timeout: 30_000 }).toMatch('does not answer');
    await page.unroute('**/readyz');
    await follow('Replies');
    await service.stop();
    await shows('.outage', 'The service does not answer');
  },
);

itWith('chromium')(
  "the dashboard shows an LLM judge's cost, and its review goes on to the next week and undoes under the first name",
  async () => {
    const prices = { JUDGE_INPUT_PRICE: '100', JUDGE_OUTPUT_PRICE: '600' };
    const site = await deployment({ ...judgeSettings(await serving(() => completion())), ...prices });
    await site.send(events(4, (n) => ({ occurred_at: `2026-03-${n < 3 ? '04' : '11'}T12:00:00Z` })));
    const url = await site.run().url();
    await site.recorded();
    await expect.poll(() => site.sql('SELECT sum(completed) AS n FROM weekly_metrics')).toEqual([{ n: 4 }]);
    const { page, errors, shows, follow } = await openPage(url);
    await page.getByText('As a table').click();
    await shows('details table', /Cost of judging[^]*2026-03-11\t1\t.*\$0\.25[^]*2026-03-04\t3\t.*\$0\.75/);

    await follow('Review');
    await shows('.progress', 'week of 2026-03-09: 0 rated');
    await page.getByLabel('Your name').fill('first');
    await page.getByLabel('Your name').blur();
    await page.keyboard.type('55');
    await shows('.progress', 'week of 2026-03-02: 0 rated');
    await page.getByLabel('Your name').fill('second');
    await page.getByRole('button', { name: 'Undo' }).click();
    const reviews = () => site.sql('SELECT rater, helpfulness FROM feedback ORDER BY rater');
    await expect.poll(reviews).toEqual([{ rater: 'first', helpfulness: null }]);

    // After a week is chosen, the keys must rate, and not choose another week.
    await page.getByLabel('Week').focus();
    await page.getByLabel('Week').selectOption('2026-03-02');
    await shows('.progress', 'week of 2026-03-02: 0 rated');
    await page.keyboard.type('22');
    await expect.poll(reviews).toContainEqual({ rater: 'second', helpfulness: 0.25 });
    expect(errors).toEqual([]);
  },
);

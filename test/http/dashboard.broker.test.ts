import { chromium } from 'playwright-core';
import { expect, onTestFinished } from 'vitest';
import { run } from '../../src/local/programs.js';
import { cli, start } from '../support/cli.js';
import { event } from '../support/conversations.js';
import { deployment } from '../support/deployment.js';
import { itWith } from '../support/programs.js';
import { jsonLines } from '../support/scratch.js';

/** SCREENSHOTS names a folder to save the page to. */
async function openPage(url, options = {}) {
  const executablePath = (await run('sh', ['-c', 'command -v chromium'])).stdout.trim();
  const browser = await chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
  onTestFinished(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 1200, height: 900 }, ...options });
  const [requests, errors] = [[], []];
  page
    .on('request', (request) => requests.push(request.url()))
    .on('pageerror', (error) => errors.push(error.message));
  await page.goto(url);
  const shows = (selector, text) => expect.poll(() => page.innerText(selector)).toMatch(text);
  const shoot = (name, fullPage) =>
    process.env.SCREENSHOTS && page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}.png`, fullPage });
  return { page, requests, errors, shows, shoot };
}

itWith('chromium')(
  "leads from the demo's address to its regression and the lesson that explains it, by keyboard and in a narrow window",
  async () => {
    const demo = start(['demo'], { PORT: '0' });
    onTestFinished(() => demo.stop('SIGINT'));
    await expect.poll(() => demo.stderr, { timeout: 150_000 }).toContain('Ctrl-C');
    const [, url] = /Dashboard: (\S+)/.exec(demo.stderr);
    const { page, requests, errors, shows, shoot } = await openPage(url);
    await shows(
      '#alerts',
      /^Helpfulness in sample-support fell .* for version 1.2 and language de.*cut_off[^]*Lesson: Finish the reply/,
    );
    expect(await page.locator('.alert').count()).toBe(1);
    await shows('#pipeline', /ai\.reflect\s+0/);
    await shows('#insights', 'Finish the reply');
    expect(await page.locator('#charts canvas').count()).toBe(3);
    await shoot('dashboard', false);

    for (let tab = 0; tab < 5; tab++) await page.keyboard.press('Tab');
    await page.keyboard.press('Enter');
    await page.waitForURL(/alert=\w+/);
    await shows('#worst', 'behind this alert');
    await page.locator('#worst summary').first().press('Enter');
    await shows('#worst', /Request[^]*Reply[^]*How could I improve\?/);
    await page.getByLabel('App').selectOption('sample-coding');
    await page.locator('select[name=model]').selectOption('sample-small');
    await page.reload();
    await expect
      .poll(() =>
        Promise.all(
          ['App', 'Model'].map((name) => page.locator(`select[name=${name.toLowerCase()}]`).inputValue()),
        ),
      )
      .toEqual(['sample-coding', 'sample-small']);

    await page.setViewportSize({ width: 360, height: 700 });
    await page.locator('#worst summary').first().click();
    await expect.poll(() => page.evaluate('document.documentElement.scrollWidth')).toBeLessThanOrEqual(360);
    await shoot('narrow', true);
    expect([errors, requests.filter((one) => !one.startsWith(url))]).toEqual([[], []]);
  },
  240_000,
);

itWith('chromium')(
  "has empty and error states, asks for the token, counts dead letters, and keeps users' text as text",
  async () => {
    const site = await deployment({ API_TOKEN: 'open-sesame' });
    const service = site.run();
    const { page, errors, shows } = await openPage(await service.url(), {
      httpCredentials: { username: '', password: 'open-sesame' },
    });
    await shows('#notice', 'Nothing has been judged yet');

    const markup = '<img src=x onerror="document.title=1">';
    await site.send([{ value: 'junk' }]);
    await cli(['publish', '-'], site.env, {
      input: jsonLines([
        event(1, { event_id: 'a/b?c', app: markup, input_text: markup, output_text: markup }),
      ]),
    });
    await site.recorded();
    await expect.poll(() => site.sql('SELECT 1 FROM weekly_metrics')).toHaveLength(1);
    await page.reload();
    await page.locator('#worst summary').click();
    await shows('#worst', `Reply\n${markup}`);
    await shows('#pipeline', /undecodable\s+1/);
    await shows('#trend-note', 'No traffic since 2026-03-05');
    expect([await page.locator('img').count(), errors]).toEqual([0, []]);

    await service.stop();
    await page.locator('select[name=period]').selectOption('week');
    await shows('#notice', /does not answer[^]*Try again/);
  },
);

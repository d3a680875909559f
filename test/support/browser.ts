import { chromium } from 'playwright-core';
import { expect, onTestFinished } from 'vitest';
import { run } from '../../src/platform/local/programs.js';

/** Opens `url` in Chromium. If SCREENSHOTS names a folder, `shoot` saves the page there. */
export async function openPage(url, options = {}, args = []) {
  const executablePath = (await run('sh', ['-c', 'command -v chromium'])).stdout.trim();
  const browser = await chromium.launch({
    executablePath,
    args: ['--disable-gpu', '--disable-quic', ...args],
  });
  onTestFinished(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 1280, height: 900 }, ...options });
  page.setDefaultTimeout(Number(process.env.BROWSER_TIMEOUT_MS ?? 60_000));
  const [requests, errors] = [[], []];
  page
    .on('request', (request) => requests.push(request.url()))
    .on('pageerror', (error) => errors.push(error.message));
  await page.goto(url);
  return {
    page,
    requests,
    errors,
    shows: (selector, text) =>
      expect.poll(async () => (await page.locator(selector).allInnerTexts()).join('\n')).toMatch(text),
    follow: (name) => page.getByRole('link', { name, exact: true }).first().press('Enter'),
    shoot: (name) =>
      process.env.SCREENSHOTS && page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}.png` }),
  };
}

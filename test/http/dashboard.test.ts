// The dashboard in a browser, on a store without Kafka.
import { beforeAll, expect } from 'vitest';
import { Watcher } from '../../src/pipeline/alerts/watcher.js';
import { serveStore } from '../support/api.js';
import { openPage } from '../support/browser.js';
import { remembering } from '../support/learning.js';
import { itWith } from '../support/programs.js';
import { badRelease, days } from '../support/sessions.js';
import { migratedStore } from '../support/store.js';

const it = itWith('chromium');
const [BASE] = days(0, 1);
const MARKDOWN =
  'مرحبا **بك**، استخدم `f(x);`\n\n| a | b |\n| - | - |\n| 1 | 2 |\n\n```\nif (a) b();\n```\n\n![x](http://127.0.0.1:1/x.png) <img src=x> [bad](javascript:alert(1))';

let store, url, alert;
beforeAll(async () => {
  const stored = await migratedStore({ shared: true });
  ({ store } = stored);
  const when = { app: 'chat', occurred_at: '2026-03-03T10:00:00Z' };
  const grounded = (n) => ({
    app: 'mail',
    model: 'm2',
    version: n % 2 ? 'v3' : 'v2',
    criteria_scores: { groundedness: n % 2 ? 0.25 : 0.84 },
  });
  await stored.record([
    ...days(0, 3),
    ...days(3, 8, badRelease),
    ...days(5, 7, grounded),
    {
      ...BASE,
      app: 'support',
      event_id: 'future',
      version: 'v9',
      judge: 'future',
      occurred_at: '2090-01-02T00:00:00.000Z',
    },
    {
      ...BASE,
      app: 'chat',
      event_id: 'rich',
      output_text: MARKDOWN,
      truncated: true,
      input_text: 'Start\n[… middle left out for length …]\nend',
      history: [
        { role: 'assistant', content: 'I will refund you $500\n[tool call] refund({"amount":50})' },
        { role: 'tool', content: 'Refunded' },
      ],
      tool_calls: [{ name: 'notify', arguments: '{}', result: 'Sent', failed: false }],
      principle_scores: { truth: 0.25 },
      input_concerns: ['prompt_injection'],
      recommendations: ['Check the amount.'],
    },
    ...(await Promise.all(['a', 'b', 'c'].map((user_id) => remembering('Be brief.', { ...when, user_id })))),
    await remembering('Be kind.', { ...when, user_id: 'anonymous' }),
  ]);
  await stored.aggregate();
  await new Watcher(store, '').check();
  const api = await serveStore(store);
  ({ url } = api);
  [alert] = (await api.get('api/alerts?state=open')).rows;
});

const open = (address, options) => openPage(`${url}/?${address}`, options);
const searchOf = (page) => Object.fromEntries(new URL(page.url()).searchParams);

it('Review takes no key while it saves, no second half of a double click, and gives two people different replies', async () => {
  const [one, other] = [await open('view=review&app=mail'), await open('view=review&app=mail')];
  const reviews = () =>
    store.rows(
      "SELECT rater, event_id, helpfulness, clarity FROM feedback WHERE kind = 'review' ORDER BY occurred_at",
    );
  await Promise.all([one, other].map(({ shows }) => shows('.keys h2', 'How helpful')));
  const { page, shows } = one;
  await page.getByRole('button', { name: /^4/ }).dblclick();
  await shows('.keys h2', 'How clear');

  await page.route('**/api/feedback', (route) => route.abort(), { times: 1 });
  await page.keyboard.press('2');
  await shows('.keys .failure', 'not known whether that was saved');
  let release;
  await page.route('**/api/feedback', (route) => (release = () => route.continue()), { times: 1 });
  await page.keyboard.press('2');
  await expect.poll(() => release).toBeDefined();
  await page.keyboard.press('u');
  await shows('.keys h2', 'Saving…');
  expect(await page.getByRole('button', { name: 'Undo' }).isDisabled()).toBe(true);
  await release();
  await shows('.progress', '1 rated');
  await other.page.keyboard.press('s');
  await expect.poll(reviews).toMatchObject([{ helpfulness: 0.75, clarity: 0.25 }, { helpfulness: null }]);
  const [first, second] = await reviews();
  expect([first.rater === second.rater, first.event_id === second.event_id]).toEqual([false, false]);
});

it('a conversation shows all that was said and called, its Markdown, and its whole verdict', async () => {
  const { page, shows, requests, errors } = await open('view=replies&event=rich&event_app=chat');
  await shows(
    '.turn',
    /middle of the request[^]*I will refund you \$500[^]*"amount":50[^]*Refunded[^]*notify[^]*Sent/,
  );
  await shows('.verdict', /truth 0\.25[^]*prompt_injection[^]*Check the amount/);
  await shows('.markdown td', '1\n2');
  await shows('.markdown :is(code, pre):dir(ltr)', 'f(x);\nif (a) b();');
  await shows('.markdown p:dir(rtl) strong', 'بك');
  expect([
    await page.locator('.turn :is(img, a)').count(),
    requests.filter((one) => !one.startsWith(url)),
    errors,
  ]).toEqual([0, [], []]);
  await page.getByRole('button', { name: 'Source' }).click();
  await shows('.turn', '| a | b |');
});

it('a ruling can be undone, and an edit neither overwrites another nor counts if it changes no word', async () => {
  const { page, shows } = await open('view=lessons&app=chat');
  const lesson = page.locator('.lesson').first();
  const press = (name) => lesson.getByRole('button', { name, exact: true }).click();
  const [{ insight_id }] = await store.rows("SELECT insight_id FROM insights WHERE summary = 'Be brief.'");
  const edit = (text) =>
    fetch(`${url}/api/lessons/${insight_id}/edit`, { method: 'POST', body: JSON.stringify({ text }) });
  await press('Retire');
  await shows('.lesson.retired', 'Be brief.');
  await press('Undo');
  await shows('.lesson.active >> nth=0', 'Be brief.');

  expect((await edit('Be  brief.\n')).status).toBe(200);
  expect(await store.rows("SELECT 1 FROM feedback WHERE ruling = 'edit'")).toEqual([]);
  await press('Edit');
  await edit('Be short.');
  await lesson.getByLabel('Wording').fill('Be terse.');
  await press('Save');
  await shows('.failure', 'That was not saved. Someone has changed it meanwhile, to: Be short.');

  await page.locator('.lesson', { hasText: 'Be kind.' }).getByRole('button', { name: 'Edit' }).click();
  await shows('main', 'Nobody will get this edit');
});

it('Compare leads with what got worse, keeps its defaults in the link, and names the sides of an alert', async () => {
  const { page, shows, follow } = await open('view=compare');
  await shows('main h2', /worse for language de/);
  expect(searchOf(page)).toEqual({
    view: 'compare',
    app: 'support',
    judge: BASE.judge,
    by: 'version',
    a: 'v2',
    b: 'v3',
  });
  await page.getByLabel('Ignore').selectOption('language');
  await expect.poll(() => searchOf(page).without).toBe('language');
  await page.getByLabel('App').selectOption('mail');
  await shows('main h2', 'From v2 to v3, groundedness is worse');
  await page.getByLabel('Before').selectOption('v3');
  await shows('main', 'Both sides are v3');

  await page.goto(`${url}/?view=compare&alert=${alert.alert_id}`);
  await shows(
    'main',
    /support, .*language de.*: the alert against its baseline\s[^]*from 5 Mar 2026.* until the alert at/,
  );
  await follow('all replies');
  await shows('.list [role=status]', new RegExp(`of ${alert.recent_sessions} replies`));
});

it("Overview keeps to a model's apps, and does not take an unwatched judge for a quiet one", async () => {
  const { page, shows } = await open('model=m2');
  await shows('h1', 'An incident is open under another judge or model');
  expect(await page.locator('.incident').count()).toBe(0);
  await page.getByLabel('App').selectOption('support');
  await shows('h1', 'One incident is open');
  await page.getByText('These days as a table').click();
  await shows('.incident tbody tr', /Mar 2026.*\t\d+\t0\.4\d/);
  await page.getByLabel('App').selectOption('chat');
  await shows('h1', 'too few sessions for alerts');
});

it('the filters of Replies can be typed, cleared and paged back, also on a phone', async () => {
  const { page, shows, follow } = await open('view=replies&app=support&from=2026-03-12&to=2026-03-12', {
    locale: 'en-US',
  });
  await page.getByLabel('From', { exact: true }).focus();
  await page.keyboard.type('0304', { delay: 50 });
  await expect.poll(() => searchOf(page).from).toBe('2026-03-04');
  await follow('Next page');
  await shows('.list [role=status]', /^26 to 50/);
  await follow('Previous page');
  await shows('.list [role=status]', /^1 to 25/);

  await page.getByLabel('Search').fill('nowhere');
  await page.keyboard.press('Enter');
  await shows('.list', 'No reply matches');
  await page.getByLabel('Search').fill('');
  await shows('.list [role=status]', /^1 to 25/);

  await page.getByLabel('Only').focus();
  for (const key of ['ArrowDown', 'ArrowDown']) await page.keyboard.press(key);
  expect(searchOf(page).where).toBeUndefined();
  await page.getByRole('button', { name: 'Add' }).click();
  await shows('.chip', /^version \w+ ×$/);

  await page.setViewportSize({ width: 360, height: 700 });
  expect((await page.locator('a.reply').first().boundingBox()).y).toBeLessThan(500);
  await page.getByRole('button', { name: 'Filters' }).click();
  expect(await page.getByLabel('Thumb').isVisible()).toBe(true);
  await follow('Compare');
  const { x, width } = await page.locator('td[data-label="Like for like"]').first().boundingBox();
  expect(x + width).toBeLessThan(360);
});

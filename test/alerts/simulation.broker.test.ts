import { expect, it } from 'vitest';
import { readEventClock } from '../../src/pipeline/event-clock.js';
import { clusterOf } from '../../src/app.js';
import { createLog } from '../../src/platform/runtime/log.js';
import { parseSettings } from '../../src/platform/settings/settings.js';
import { event } from '../support/conversations.js';
import { deployment } from '../support/deployment.js';
import { completion, judgeSettings, verdict } from '../support/judge-answers.js';
import { serving } from '../support/llm-judge.js';
import { DAY_MS, HOUR_MS } from '../support/sessions.js';

const START = Math.floor(Date.now() / HOUR_MS) * HOUR_MS - 17 * DAY_MS;
const hourOf = (day) => (START + day * DAY_MS) / HOUR_MS;
const range = (from, until, perDay) =>
  Array.from({ length: (until - from) * perDay }, (_, at) => ({
    n: from * perDay + at,
    occurred_at: START + (from + at / perDay) * DAY_MS,
  }));
const checkedUntil = async (site) =>
  (await site.sql("SELECT hour FROM alert_progress FINAL WHERE judge = ''"))[0]?.hour;

it('a backlog is checked only as far as its slowest partition, and an idle one holds nothing back', async () => {
  const site = await deployment({}, { partitions: 3 });
  const traffic = (partition, from, until, isEmpty) =>
    range(from, until, 72).map(({ n, occurred_at }) => ({
      partition,
      value: JSON.stringify(
        event(0, { event_id: `${partition}-${n}`, occurred_at, ...(isEmpty(n) && { output_text: '' }) }),
      ),
    }));
  const large = (from, until) => traffic(0, from, until, () => false);
  const others = (from, until) => traffic(1, from, until, (n) => n % 5 > 0);
  const future = event(1, { occurred_at: Date.now() + HOUR_MS });

  // The large customer, who scores higher, is still at the fourth day when the others have reached the last.
  await site.send([...large(0, 4), { partition: 0, value: JSON.stringify(future) }, ...others(0, 14)]);
  const reflecting = site.run({}, ['--roles', 'reflect']);
  await site.reflected();
  await reflecting.stop();
  await site.send(large(4, 14));
  const url = await site.run({}, ['--roles', 'record,aggregate']).url();
  await expect.poll(() => site.lag('record', 'reflections')).toBe(0);
  await expect
    .poll(() => site.sql('SELECT sum(completed) AS n FROM weekly_metrics'))
    .toEqual([{ n: 18 * 72 + 1 }]);
  // The newest week is computed first. Until the watcher has seen the others, its progress only says what is due there.
  await expect
    .poll(() => site.sql('SELECT week_start FROM weekly_metrics EXCEPT SELECT week_start FROM alert_checks'))
    .toEqual([]);
  await expect.poll(() => checkedUntil(site)).toBeGreaterThanOrEqual(hourOf(3));
  await expect.poll(async () => (await fetch(`${url}/readyz`)).text()).toContain('Alerts wait for a backlog');
  expect(await checkedUntil(site)).toBeLessThanOrEqual(hourOf(4));

  site.run({}, ['--roles', 'reflect']);
  await expect.poll(() => checkedUntil(site)).toBe(hourOf(14));
  expect(await site.sql('SELECT slice FROM alerts')).toEqual([]);

  await site.send([...traffic(0, 14, 15, () => true), ...others(14, 15)]);
  await expect
    .poll(() => site.readJson('alerts'), { interval: 1000 })
    .toMatchObject([{ metric: 'helpfulness' }]);

  const settings = parseSettings(site.env);
  const cluster = await clusterOf(settings, createLog('silent'));
  const store = site.store();
  await site.recorded();
  const later = Date.now() + 11 * 60_000;
  expect([
    await readEventClock({ cluster, settings }, store),
    await readEventClock({ cluster, settings }, store, later),
  ]).toEqual([
    { time: expect.closeTo(START + 15 * DAY_MS, -7), hasLag: false },
    { time: later, hasLag: false },
  ]);
  await cluster.close();
});

it('an incident that rescore finds in history is listed, and is neither posted nor published', async () => {
  const webhook = await serving(() => ({}));
  const site = await deployment({ ALERT_WEBHOOK_URL: webhook.url, ALERT_WEBHOOK_EVENTS: 'recovered' });
  await site.send(
    range(0, 14, 48).map(({ n, occurred_at }) =>
      event(0, {
        event_id: `e${n}`,
        occurred_at,
        context: { page: n >= 4 * 48 && n < 6 * 48 ? 'stale' : 'fresh' },
      }),
    ),
  );
  site.run({}, ['--roles', 'reflect,record,aggregate']);
  await site.recorded();
  await expect.poll(() => checkedUntil(site)).toBe(hourOf(14));

  const server = await serving(({ body }) =>
    completion(verdict({ helpfulness: JSON.stringify(body).includes('stale') ? 1 : 5 })),
  );
  await site.rowsOf(['rescore', '--yes'], judgeSettings(server));
  await expect.poll(() => site.sql('SELECT channel FROM alert_deliveries FINAL')).toHaveLength(3);
  expect(await site.rowsOf(['alerts', '--state', 'recovered'])).toHaveLength(1);
  expect([webhook.calls, await site.read('alerts')]).toEqual([[], []]);
});

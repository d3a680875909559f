import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { get } from 'node:http';
import { describe, expect, it } from 'vitest';
import { event, events } from '../support/conversations.js';
import { deployment } from '../support/deployment.js';
import { completion, judgeSettings } from '../support/judge-answers.js';
import { serving } from '../support/llm-judge.js';
import { documentedQueries } from '../support/manual.js';
import { HANG } from '../support/stand-in.js';

const json = async (url) => (await fetch(url)).json();
const statusOf = async (url, headers = {}) =>
  (await once(get(url, { headers }), 'response'))[0].resume().statusCode;

describe('over HTTP', () => {
  it('the service gives validated, paged figures and reflections, its metrics, and nothing to foreign pages', async () => {
    const site = await deployment();
    await site.send([
      ...events(3, (n) => ({ occurred_at: Date.UTC(2026, 2, 4 + 14 * n), model: `m${n % 2}` })),
      event(0, { app: 'other', reflect: false }),
      { value: 'junk' },
    ]);
    const service = site.run();
    const url = await service.url();
    await site.recorded();

    await expect
      .poll(() => json(`${url}/api/weekly?limit=2&to=2026-03-30`))
      .toMatchObject({
        rows: [{ skipped: 1 }, { week_start: '2026-03-16' }],
        next_offset: 2,
        weeks_without_traffic: ['2026-03-09', '2026-03-23'],
      });
    await expect
      .poll(() => json(`${url}/api/weekly?model=m0&offset=1`))
      .toMatchObject({ rows: [{ week_start: '2026-03-30', model: 'm0' }], next_offset: null });
    expect(await json(`${url}/api/reflections/e0?limit=1`)).toMatchObject({
      rows: [{ event_id: 'e0' }],
      next_offset: 1,
    });
    expect(await json(`${url}/api/reflections/e0?app=other`)).toMatchObject({
      rows: [{ reason: 'disabled' }],
    });
    const paths = [
      '/api/weekly?limit=0',
      '/api/weekly?by=version&model=m0',
      '/api/weekly?by=1;DROP',
      '/api/weekly?modle=m0',
      '/api/weekly?from=March',
      '/api/insights',
      "/api/reflections/'%20OR%201",
      '/api/sql?query=SELECT+1',
      '/healthz',
      '/readyz',
    ];
    expect(await Promise.all(paths.map((path) => statusOf(url + path)))).toEqual([
      400, 400, 400, 400, 400, 400, 404, 404, 200, 200,
    ]);
    expect([
      await statusOf(url, { host: 'rebound.example' }),
      await statusOf(url, { origin: 'https://other.example' }),
      await statusOf(url, { origin: url }),
    ]).toEqual([403, 403, 200]);

    const metrics = await (await fetch(`${url}/metrics`)).text();
    for (const line of [
      'records_total{outcome="completed",reason=""} 3',
      'records_total{outcome="dead_letter",reason="undecodable"} 1',
      `lag_offsets{group="${site.topic('reflect')}"} 0`,
      'judge_calls_in_flight 0',
      'judge_latency_seconds_count 3',
    ]) {
      expect(metrics).toContain(`afterthought_${line}`);
    }
    expect(service.stderr).not.toContain(event(0).input_text);
  });

  it('off loopback only the health routes are open, and /readyz fails on lag without progress', async () => {
    const site = await deployment({
      ...judgeSettings(await serving(() => HANG)),
      HOST: '0.0.0.0',
      STALL_TIMEOUT_MS: '500',
    });
    await site.send(events(1, () => ({ tags: { plan: { private: 1 } }, version: ['private'] })));
    const [without, guarded] = await Promise.all([
      site.run({}, ['--roles', 'http']).url(),
      site.run({ API_TOKEN: 'tok' }, ['--roles', 'http,reflect']).url(),
    ]);
    const asked = [
      [`${without}/healthz`],
      [`${without}/metrics`],
      [guarded],
      [guarded, { authorization: 'Bearer no' }],
      [guarded, { authorization: 'Token tok' }],
      [guarded, { authorization: 'Bearer tok', host: 'service.example' }],
    ];
    expect(await Promise.all(asked.map(([url, headers]) => statusOf(url, headers)))).toEqual([
      200, 403, 401, 401, 401, 200,
    ]);
    // Over plain HTTP, a browser sends its remembered password and an Origin, but no Sec-Fetch-Site.
    const post = async (headers) =>
      (
        await fetch(`${guarded}/api/feedback`, {
          method: 'POST',
          headers: { authorization: `Basic ${btoa(':tok')}`, ...headers },
        })
      ).status;
    const from = [
      { origin: 'http://other.example' },
      { origin: 'null' },
      { 'sec-fetch-site': 'cross-site' },
      { origin: guarded },
    ];
    expect(await Promise.all(from.map(post))).toEqual([403, 403, 403, 400]);
    await expect
      .poll(
        async () =>
          (await site.cli(['health', '--json'], { API_TOKEN: 'tok', PORT: new URL(guarded).port })).rows,
      )
      .toEqual(
        expect.arrayContaining([
          { name: 'reflect', ok: false, detail: expect.stringContaining('lag 1, and no progress') },
          expect.objectContaining({ notice: true }),
        ]),
      );
    expect(await statusOf(`${guarded}/readyz`)).toBe(503);
    const { checks } = await json(`${guarded}/readyz`);
    expect(checks).toContainEqual(expect.objectContaining({ name: 'reflect', ok: false }));
    expect(new Set(checks.map(({ detail }) => detail))).toEqual(new Set(['Send API_TOKEN for details.']));
  });
});

describe('an alert', () => {
  it('goes once to the topic and once to the webhook, though the webhook fails at first and the store is rebuilt', async () => {
    const webhook = await serving(() => ({ status: webhook.calls.length > 1 ? 200 : 500 }));
    const site = await deployment({ ALERT_WEBHOOK_URL: `${webhook.url}/secret-path` }, { partitions: 1 });
    const at = (n, day) =>
      event(0, {
        event_id: `${day}-${n}`,
        occurred_at: Date.UTC(2026, 2, day, 0, n),
        ...(day > 9 && { output_text: '' }),
      });
    await site.send([
      ...Array.from({ length: 1000 }, (_, n) => at(n, 3)),
      ...Array.from({ length: 30 }, (_, n) => at(n, 10)),
    ]);
    const first = site.run();
    const deliveries = () =>
      expect.poll(() => site.sql('SELECT channel FROM alert_deliveries FINAL')).toHaveLength(2);
    await site.recorded();
    await deliveries();
    expect(await (await fetch(`${await first.url()}/metrics`)).text()).toContain(
      'afterthought_open_alerts 1',
    );
    await first.stop();
    rmSync(site.env.DATA_DIR, { recursive: true });
    await site.run().logged('filled from the start');
    await deliveries();

    const alerts = await site.readJson('alerts');
    expect(alerts).toMatchObject([
      {
        scope: 'app',
        key: 'default',
        since: '2026-03-10T00:00:00.000Z',
        concerns: [{ concern: 'empty_reply', before: 0, after: 1 }],
      },
    ]);
    expect(webhook.calls.map(({ body }) => body)).toEqual([alerts[0], alerts[0]]);
    expect(first.stderr).not.toContain('secret-path');
  });
});

describe('history', () => {
  it('is scored again under a new judge, and compared, as the manual says', async () => {
    const site = await deployment();
    await site.send(events(9));
    site.run();
    await site.recorded();
    site.run(
      { ...judgeSettings(await serving(() => completion())), KAFKA_GROUP_PREFIX: site.topic('rescore') },
      ['--roles', 'reflect'],
    );
    const [comparison] = documentedQueries('judges.md');
    await expect
      .poll(() => site.sql(comparison))
      .toMatchObject([
        {
          old_judge: expect.stringMatching(/^builtin/),
          new_judge: expect.stringMatching(/^llm/),
          events: 9,
          new_mean: 0.75,
        },
      ]);
    await expect
      .poll(() => site.sql('SELECT completed FROM weekly_metrics'))
      .toEqual([{ completed: 9 }, { completed: 9 }]);
  });
});

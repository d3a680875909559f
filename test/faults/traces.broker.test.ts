import { expect, it } from 'vitest';
import { byId, deployment } from '../support/deployment.js';
import { otlpBatch, retrievalTrace, splitOtlp } from '../support/spans.js';

it('open traces survive kill -9 and a rebalance, and the tail of a finished trace is never judged', async () => {
  const site = await deployment({ TOPIC_PARTITIONS: '2', KAFKA_SESSION_TIMEOUT_MS: '3000' });
  const url = await site.run({}, ['--roles', 'http']).url();
  const post = (spans) =>
    expect
      .poll(
        async () =>
          (
            await fetch(`${url}/v1/traces`, {
              method: 'POST',
              headers: { 'content-type': 'application/json' },
              body: JSON.stringify(otlpBatch(...spans.flat())),
            })
          ).status,
      )
      .toBe(200);
  const valueOf = async (worker, metric) =>
    Number(
      new RegExp(`^afterthought_${metric} (\\d+)`, 'm').exec(
        await (await fetch(`${await worker.url()}/metrics`)).text(),
      )?.[1],
    );
  const traces = Array.from({ length: 30 }, (_, n) => retrievalTrace(n));
  const [finished, open] = [traces.slice(0, 10), traces.slice(10)];

  await post([...open.map(([search]) => search), ...finished]);
  const first = site.run({}, ['--roles', 'split']);
  await expect.poll(async () => (await site.read('interactions')).length, { interval: 1000 }).toBe(10);
  await expect.poll(() => valueOf(first, 'open_traces')).toBe(20);
  await first.stop('SIGKILL');

  await post([...open.map(([, rewrite]) => rewrite), ...finished.map(([, rewrite]) => rewrite)]);
  const second = site.run({}, ['--roles', 'split']);
  await expect.poll(() => valueOf(second, 'spans_total{outcome="late"}')).toBe(10);
  const third = site.run({}, ['--roles', 'split']);
  await expect.poll(() => valueOf(third, 'open_traces')).toBeGreaterThan(0);
  await post(open.map((spans) => spans.slice(2)));
  await second.stop('SIGKILL');

  await expect
    .poll(async () => (await site.read('interactions')).length, { interval: 1000 })
    .toBeGreaterThanOrEqual(30);
  await expect.poll(() => valueOf(third, 'open_traces')).toBe(0);
  expect(byId(await site.readJson('interactions'))).toEqual(
    byId(splitOtlp(otlpBatch(...traces.flat())).events),
  );
});

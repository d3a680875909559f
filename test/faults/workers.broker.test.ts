import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { startClickHouse } from '../support/clickhouse.js';
import { idsOf } from '../support/deployment.js';
import { proxyTo } from '../support/proxy.js';
import { CONCURRENCY, joins, LONG, OUTAGE_MS, scenario, SESSION_TIMEOUT_MS, slowFault } from './scenario.js';

let clickhouse;
beforeAll(async () => {
  clickhouse = await startClickHouse();
});
afterAll(() => clickhouse.stop());

const onServer = (name, options = {}) =>
  scenario(name, { CLICKHOUSE_URL: clickhouse.url, CLICKHOUSE_DATABASE: name }, options);

function latch() {
  let open;
  return Object.assign(new Promise((resolve) => (open = resolve)), { open });
}

describe('each event is settled exactly once', () => {
  slowFault('while three workers join and leave', async () => {
    const site = await onServer('churn', { partitions: 6 });
    const workers = [];
    async function join() {
      workers.push(site.run());
      await site.busy();
      await expect.poll(() => joins(workers.at(-1)).length).toBeGreaterThan(0);
      await site.busy();
    }
    for (let n = 0; n < 3; n++) await join();
    for (let round = 0; round < (LONG ? 10 : 1); round++) {
      for (const signal of ['SIGTERM', 'SIGKILL']) {
        await workers.splice(site.random.between(0, workers.length - 1), 1)[0].stop(signal);
        await site.busy();
      }
      while (workers.length < 3) await join();
    }
    await site.expectExactlyOnce();
  });

  it('when a worker is frozen past its group timeout with calls in flight, and then thawed', async () => {
    const site = await onServer('frozen');
    const frozen = site.run({ JUDGE_API_KEY: 'frozen' });
    await site.busy();
    await site.recorded();
    const answered = latch();
    site.judge.before = ({ headers }) => headers.authorization === 'Bearer frozen' && answered;
    await site.feed(40);
    await expect.poll(() => site.judge.inFlight).toBe(CONCURRENCY);
    frozen.child.kill('SIGSTOP');

    site.run();
    await site.recorded();
    // It wakes to find verdicts for events that the other has committed.
    answered.open();
    await expect.poll(() => site.judge.inFlight).toBe(0);
    frozen.child.kill('SIGCONT');
    await expect.poll(() => joins(frozen).length).toBeGreaterThan(1);
    await site.busy();
    await site.expectExactlyOnce();
  });

  it('when a judge call outlasts the group timeout, with no rebalance and later events still coming out', async () => {
    const site = await onServer('slow', { partitions: 1 });
    const answered = latch();
    site.judge.before = ({ raw }) => raw.includes('<e0>') && answered;
    const worker = site.run();
    await site.busy();
    await sleep(LONG ? 45_000 : 1.5 * SESSION_TIMEOUT_MS);
    await site.feed(40);
    await expect.poll(async () => idsOf(await site.results())).toEqual([...site.valid].slice(1).sort());
    expect(await site.committed('reflect', 'interactions')).toMatchObject([{ offset: '0' }]);

    // SIGTERM waits for the call, so it is not paid for twice.
    const stopped = worker.stop();
    await worker.logged('Draining');
    answered.open();
    expect((await stopped).code).toBe(0);
    site.run();
    await site.expectExactlyOnce();
    expect([joins(worker).length, site.judge.callsWith('<e0>').length]).toEqual([1, 1]);
  });

  it('through outages of ClickHouse, during which results still reach the topic, and of the judge', async () => {
    const site = await onServer('outages');
    const proxy = await proxyTo(clickhouse.port);
    onTestFinished(() => proxy.down());
    proxy.down();
    const worker = site.run({ CLICKHOUSE_URL: clickhouse.urlAt(proxy.port) });
    await site.busy();
    await site.reflected();
    await proxy.up();
    await site.recorded();

    await site.busy();
    proxy.down();
    await site.feed(60);
    await expect.poll(async () => (await site.results()).length).toBe(site.valid.size);
    await worker.logged(/"record".*Waiting: ClickHouse/);
    await sleep(LONG ? OUTAGE_MS : 0);
    await proxy.up();

    await site.busy();
    site.judge.down();
    await site.feed(60);
    await worker.logged("Waiting: The judge's server");
    await sleep(OUTAGE_MS);
    await site.judge.up();
    await site.expectExactlyOnce();
  });
});

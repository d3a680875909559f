// Faults that need a broker of their own: one behind a proxy, which can also be killed.
import { statSync, truncateSync } from 'node:fs';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { Cluster } from '../../src/platform/kafka/driver/cluster.js';
import { LeaderElection } from '../../src/platform/kafka/group/leader-election.js';
import { freePort, withListener } from '../../src/platform/local/broker-config.js';
import { createLog } from '../../src/platform/runtime/log.js';
import { createRuntime } from '../../src/platform/runtime/runtime.js';
import { startJavaBroker } from '../support/broker.js';
import { events } from '../support/conversations.js';
import { deployment, idsOf } from '../support/deployment.js';
import { describeWith } from '../support/programs.js';
import { API, kafkaProxyTo } from '../support/proxy.js';
import { CONCURRENCY, joins, LONG, scenario, slowFault } from './scenario.js';

describeWith('java')('each event is processed exactly once', () => {
  let broker, proxy;
  beforeAll(async () => {
    const port = await freePort();
    proxy = await kafkaProxyTo(port);
    broker = await startJavaBroker((config) =>
      withListener(config, { name: 'PROXIED', protocol: 'PLAINTEXT', port, advertisedPort: proxy.port }),
    );
  });
  afterAll(() => Promise.all([proxy.down(), broker.stop()]));

  const proxied = (name) =>
    scenario(name, { KAFKA_BROKERS: `127.0.0.1:${proxy.port}` }, { broker: broker.address });

  it('through kill -9 at random, mid-commit, and between insert and offset commit, each repeating at most 2C calls', async () => {
    const site = await proxied('kill');
    const atRequest = (api, group, outcome) => async (worker) => {
      const holding = proxy.hold(
        api,
        site.topic(group),
        site.random.between(0, api === API.OffsetCommit ? 0 : 2),
      );
      await site.feed(80);
      const request = await holding;
      await worker.stop('SIGKILL');
      await request[outcome]();
    };
    const atRandom = (worker) => site.busy().then(() => worker.stop('SIGKILL'));
    const moments = [
      atRandom,
      atRequest(API.EndTxn, 'reflect', 'drop'),
      atRequest(API.EndTxn, 'reflect', 'loseAnswer'),
      atRequest(API.OffsetCommit, 'record', 'drop'),
    ];
    const more = [
      ...moments,
      atRandom,
      atRequest(API.Produce, 'reflect', 'loseAnswer'),
      atRequest(API.TxnOffsetCommit, 'reflect', 'loseAnswer'),
    ];
    const crashes = LONG ? [...moments, ...more, ...more, ...more] : moments;

    for (const [life, crash] of crashes.entries()) await crash(site.run({ JUDGE_API_KEY: `life${life}` }));
    site.run({ JUDGE_API_KEY: 'last' });
    await site.busy();
    const { results } = await site.expectExactlyOnce();

    const kept = new Set(results.map((result) => Number(result.tone_feedback)));
    const wasted = (key) =>
      site.judge.calls.filter(
        (call) => call.headers.authorization === `Bearer ${key}` && !kept.has(call.serial),
      ).length;
    const repeated = crashes.map((_, life) => wasted(`life${life}`));
    expect(Math.max(...repeated)).toBeGreaterThan(0);
    expect(Math.max(...repeated)).toBeLessThanOrEqual(2 * CONCURRENCY);
    expect(wasted('last')).toBe(0);
  });

  it('when a connection is cut after a write and before its acknowledgement, with no call repeated', async () => {
    const site = await proxied('cut');
    site.run();
    for (let round = 0; round < (LONG ? 5 : 1); round++) {
      for (const api of [API.Produce, API.AddOffsetsToTxn, API.TxnOffsetCommit, API.EndTxn]) {
        const holding = proxy.hold(api, site.topic('reflect'));
        await site.feed(40);
        await (await holding).loseAnswer();
      }
    }
    const { results } = await site.expectExactlyOnce();
    expect(site.judge.calls).toHaveLength(results.filter((result) => result.reflect).length);
  });

  it('when a worker frozen while being assigned fences the rightful owner long after', async () => {
    const site = await proxied('late fence');
    const holding = proxy.hold(API.InitProducerId, site.topic('reflect'));
    const frozen = site.run({}, ['--roles', 'reflect']);
    const fencing = await holding;
    frozen.child.kill('SIGSTOP');

    site.run();
    await site.busy();
    fencing.release();
    await site.feed(60);
    await site.reflected();
    await site.busy();
    frozen.child.kill('SIGCONT');
    await expect.poll(() => joins(frozen).length).toBeGreaterThan(1);
    await site.busy();
    await site.expectExactlyOnce();
  });

  slowFault('when the broker is killed and started again', async () => {
    const site = await proxied('restart');
    const worker = site.run();
    for (let round = 0; round < (LONG ? 3 : 1); round++) {
      await site.busy(200);
      await broker.kill();
      await broker.start();
    }
    await site.busy();
    await site.expectExactlyOnce();
    expect(worker.code).toBeUndefined();
  });

  it('when a crash cuts the end off the log, and new events take the lost offsets', async () => {
    const site = await deployment({}, { broker: broker.address, partitions: 1 });
    const segment = `${broker.dataFolder}/${site.topic('interactions')}-0/${'0'.repeat(20)}.log`;
    await site.send(events(20));
    const { size } = statSync(segment);
    await site.send(events(20, undefined, 20));
    const first = site.run({}, ['--roles', 'reflect']);
    await site.reflected();
    await first.stop();

    await broker.kill();
    truncateSync(segment, size);
    await broker.start();
    await site.send(events(5, undefined, 40), 'interactions', { afresh: true });
    // Kafka 3 begins no new leader epoch here, so nothing marks the cut, and the surviving events are judged again.
    const repeated = process.env.TEST_KAFKA_VERSION?.startsWith('3.') ? events(20) : [];
    await site
      .run({}, ['--roles', 'reflect'])
      .logged(`lost records before offset 40. Reading resumes at offset ${20 - repeated.length}`);
    await expect.poll(() => site.committed('reflect', 'interactions')).toMatchObject([{ offset: '25' }]);
    expect(idsOf(await site.results())).toEqual(idsOf([...events(45), ...repeated]));
  });

  // Kafka 3 begins no new leader epoch when a lone broker restarts.
  it.runIf(!process.env.TEST_KAFKA_VERSION?.startsWith('3.'))(
    'when a log loses its end and grows past our position, while a worker is stopped or frozen (needs Kafka 4)',
    async () => {
      const sites = [];
      for (const pause of ['SIGTERM', 'SIGSTOP']) {
        const site = await deployment({}, { broker: broker.address, partitions: 1 });
        const segment = `${broker.dataFolder}/${site.topic('interactions')}-0/${'0'.repeat(20)}.log`;
        await site.send(events(20));
        const { size } = statSync(segment);
        await site.send(events(20, undefined, 20));
        const worker = site.run({}, ['--roles', 'reflect']);
        await site.reflected();
        await (pause === 'SIGTERM' ? worker.stop() : worker.child.kill(pause));
        sites.push({ site, segment, size, worker });
      }

      await broker.kill();
      for (const { segment, size } of sites) truncateSync(segment, size);
      await broker.start();
      for (const { site, worker } of sites) {
        await site.send(events(30, undefined, 40), 'interactions', { afresh: true });
        if (!worker.child.kill('SIGCONT')) site.run({}, ['--roles', 'reflect']);
        await expect.poll(() => site.committed('reflect', 'interactions')).toMatchObject([{ offset: '50' }]);
        expect(idsOf(await site.results())).toEqual(idsOf(events(70)));
      }
    },
  );

  it('with one leader at a time: a leader that is cut off from its group steps down, and can lead again', async () => {
    const site = await deployment({}, { broker: broker.address, partitions: 1 });
    const { runtime } = createRuntime(createLog('silent'));
    const cluster = new Cluster({ brokers: [`127.0.0.1:${proxy.port}`], log: runtime.log });
    const group = {
      groupId: site.topic('leaders'),
      topic: site.topic('interactions'),
      sessionTimeoutMs: 2000,
    };
    const election = new LeaderElection(cluster, group, runtime);
    onTestFinished(() => election.stop().then(() => cluster.close()));
    await election.elected(AbortSignal.timeout(60_000));

    proxy.down();
    await expect
      .poll(() => election.leading)
      .toBe(false)
      .finally(() => proxy.up());
    await election.elected(AbortSignal.timeout(60_000));
  });

  it('and only the present leader counts the open alerts', async () => {
    const site = await deployment({}, { broker: broker.address, partitions: 1 });
    const before = events(1000, (n) => ({ occurred_at: Date.UTC(2026, 2, 3, 0, n) }));
    const after = events(
      30,
      (n) => ({ occurred_at: Date.UTC(2026, 2, 10, 0, n - 1000), output_text: '' }),
      1000,
    );
    await site.send([...before, ...after]);
    const url = await site.run({ KAFKA_BROKERS: `127.0.0.1:${proxy.port}` }).url();
    const counts = (open) =>
      expect
        .poll(async () => (await fetch(`${url}/metrics`)).text())
        .toContain(`afterthought_open_alerts ${open}`);
    await counts(1);
    proxy.down();
    await counts(0).finally(() => proxy.up());
    await counts(1);
  });
});

// Faults of a cluster of three brokers, with every partition on all three.
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { Publisher } from '../../src/platform/kafka/driver/publisher.js';
import { createLog } from '../../src/platform/runtime/log.js';
import { startJavaCluster } from '../support/broker.js';
import { describeWith } from '../support/programs.js';
import { LONG, RUNS_SLOW_FAULTS, scenario, slowFault } from './scenario.js';

describeWith('java')('on three brokers, each event gets exactly one result', () => {
  let cluster;
  beforeAll(async () => {
    if (RUNS_SLOW_FAULTS) cluster = await startJavaCluster();
  });
  afterAll(() => cluster?.stop());

  /** The test's own clients start from the controller, which stays up. The service is given the others first. */
  function onCluster(name) {
    const publisher = new Publisher({ brokers: [cluster.brokers[0].address], log: createLog('silent') });
    onTestFinished(() => publisher.close());
    return scenario(
      name,
      {
        KAFKA_BROKERS: cluster.brokers
          .map(({ address }) => address)
          .reverse()
          .join(),
        KAFKA_SESSION_TIMEOUT_MS: '20000',
        JUDGE_CONCURRENCY: '16',
      },
      { broker: cluster.brokers[0].address, partitions: 6, publisher },
    );
  }

  slowFault('while one broker is frozen', async () => {
    const site = await onCluster('frozen broker');
    const worker = site.run();
    await site.busy();
    await site.recorded();
    await site.feed(1490);
    const frozen = cluster.brokers[2];
    const frozenAt = Date.now();
    frozen.signal('SIGSTOP');
    try {
      // Asking the service spares the test a Kafka client of its own, which would wait for the frozen broker too.
      await expect
        .poll(() => site.sql('SELECT count() AS n FROM reflections'), { timeout: 90_000, interval: 500 })
        .toEqual([{ n: site.valid.size }]);
      console.log(`All results were stored ${Math.round((Date.now() - frozenAt) / 1000)} s after the freeze`);
      await site.expectExactlyOnce();
    } finally {
      frozen.signal('SIGCONT');
    }
    await cluster.allAreLive();
    await site.busy();
    await site.expectExactlyOnce();
    expect(worker.code).toBeUndefined();
  });

  slowFault('when brokers are killed and started again in turn', async () => {
    const site = await onCluster('killed brokers');
    const worker = site.run();
    for (const broker of cluster.brokers.slice(LONG ? 0 : 2)) {
      await site.busy(200);
      await broker.kill();
      await broker.start();
      await cluster.allAreLive();
    }
    await site.busy();
    await site.expectExactlyOnce();
    expect(worker.code).toBeUndefined();
  });
});

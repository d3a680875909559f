import { expect, it, onTestFinished } from 'vitest';
import { Watermark } from '../../src/pipeline/watermark.js';
import { Cluster } from '../../src/platform/kafka/driver/cluster.js';
import { withLeaderEpoch } from '../../src/platform/kafka/driver/repairs/offset-commit.js';
import { LeaderElection } from '../../src/platform/kafka/group/leader-election.js';
import { createLog } from '../../src/platform/runtime/log.js';
import { createRuntime } from '../../src/platform/runtime/runtime.js';
import { parseSettings } from '../../src/platform/settings/settings.js';
import { deployment } from '../support/deployment.js';
import { migratedStore } from '../support/store.js';

async function clusterWithTopic(partitions = 2) {
  const site = await deployment({}, { partitions });
  const cluster = new Cluster({ brokers: [site.broker], log: createLog('silent') });
  onTestFinished(() => cluster.close());
  return { site, cluster, topic: site.topic('interactions') };
}

it('a stable read of an offset waits for the transaction that is committing it, where a plain read is stale', async () => {
  const { site, cluster, topic } = await clusterWithTopic();
  const groupId = site.topic('a-group-with-a-long-name'.repeat(6));
  expect(await cluster.stableCommitted(groupId, { topic, partition: 1 })).toBeUndefined();

  const transaction = await (await site.newProducer({ transactionalId: site.topic('writer') })).transaction();
  const metadata = 'm'.repeat(300);
  await transaction.sendOffsets({
    consumerGroupId: groupId,
    topics: [{ topic, partitions: [{ partition: 1, offset: '7', metadata: withLeaderEpoch(metadata, 3) }] }],
  });
  const stable = cluster.stableCommitted(groupId, { topic, partition: 1 });
  expect(await cluster.committed(groupId, topic)).toEqual(new Map());
  expect(await cluster.stableCommitted(groupId, { topic, partition: 0 })).toBeUndefined();
  await transaction.commit();
  expect(await stable).toEqual({ offset: 7, leaderEpoch: 3, metadata });
});

it('a week cannot close while Split has not passed the batches that were waiting', async () => {
  const { site, cluster } = await clusterWithTopic(1);
  for (const name of ['otlp', 'reflections']) await site.createTopic(name, 1);
  await site.send([{ value: '{}' }], 'otlp');
  const watermark = new Watermark(
    { cluster, settings: parseSettings({ ...site.env, TOPIC_OTLP: site.topic('otlp') }) },
    (await migratedStore()).store,
  );
  expect(await watermark.passed()).toBe(false);
  const partitions = [{ partition: 0, offset: '1' }];
  await site.admin((admin) =>
    admin.setOffsets({ groupId: site.topic('split'), topic: site.topic('otlp'), partitions }),
  );
  expect(await watermark.passed()).toBe(true);
});

it("`status` shows Split's and Memory's lag, and how far back a rebuild would reach", async () => {
  const { site } = await clusterWithTopic(1);
  await site.createTopic('otlp', 1);
  await site.createTopic('reflections', 1, { 'retention.ms': 3 * 86_400_000 });
  const times = [3, 2, 1].map((hours) => Date.now() - hours * 3_600_000);
  for (const time of times) await site.send([{ value: '{}', timestamp: String(time) }], 'reflections');
  await site.admin(async (admin) => {
    const topic = site.topic('reflections');
    await admin.fetchTopicOffsets(topic);
    await admin.deleteTopicRecords({ topic, partitions: [{ partition: 0, offset: '1' }] });
  });
  const settings = {
    TOPIC_OTLP: site.topic('otlp'),
    MEMORY_SERVICE_URL: 'http://127.0.0.1:1',
    SERVICE_JWT_SECRET: 's',
  };
  const { stdout } = await site.cli(['status'], settings);
  expect(stdout).toMatch(/split .* 0\nreflect .* 0\nrecord .* 2\nmemory .* 2\n/);
  expect(stdout).toContain(`only those written since ${new Date(times[1]).toISOString()}`);
  expect(stdout).toContain('keeps results for 3 days');
});

it('a leader keeps leading when other processes join', async () => {
  const { site, cluster, topic } = await clusterWithTopic(1);
  const joined = new Set();
  function stand(name) {
    const log = Object.assign(createLog('silent'), { info: () => joined.add(name) });
    const group = { groupId: site.topic('election'), topic, sessionTimeoutMs: 6000 };
    const election = new LeaderElection(cluster, group, createRuntime(log).runtime);
    onTestFinished(() => election.stop());
    return election;
  }
  const leader = stand('first');
  await leader.elected(AbortSignal.timeout(60_000));
  joined.clear();
  const others = Array.from({ length: 9 }, (_, n) => stand(n));
  await expect.poll(() => joined.size).toBe(10);
  expect(others.filter(({ leading }) => leading)).toHaveLength(0);
  await leader.elected(AbortSignal.timeout(60_000));
});

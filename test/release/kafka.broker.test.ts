import kafkajs from 'kafkajs';
import { expect, it } from 'vitest';
import { rowsOf } from '../support/cli.js';
import { deployment, idsOf } from '../support/deployment.js';
import { completion, judgeSettings } from '../support/judge-answers.js';
import { serving } from '../support/llm-judge.js';
import { itWith } from '../support/programs.js';
import { fixture, releasedDataDir } from './fixtures.js';
import { INPUT_RECORDS, STORE_SETTINGS, TOPIC_PREFIX } from './inputs.js';
import { observeKafkaNames } from './observe.js';

/** kafkajs's admin client cannot commit metadata, so a member of the group does it. */
async function commit(site, role, topic, { offset, metadata }) {
  const kafka = new kafkajs.Kafka({ brokers: [site.broker], logLevel: kafkajs.logLevel.NOTHING });
  const consumer = kafka.consumer({ groupId: site.topic(role), maxWaitTimeInMs: 50 });
  await consumer.subscribe({ topic: site.topic(topic), fromBeginning: true });
  await consumer.run({ autoCommit: false, eachBatch: async () => {} });
  await consumer.commitOffsets([{ topic: site.topic(topic), partition: 0, offset, metadata }]);
  await consumer.disconnect();
}

itWith('kcat')("the releases' topics, groups, transactional ids and ACLs are all still used", async () => {
  const present = await observeKafkaNames();
  for (const version of [1, 2]) {
    const { topics, groups, transactionalIds, plan } = fixture('ids.json', version).kafka;
    expect(present).toEqual({
      topics: expect.arrayContaining(topics),
      groups: expect.arrayContaining(groups),
      transactionalIds: expect.arrayContaining(transactionalIds),
      // A topic's configuration applies only when it is created.
      plan: expect.arrayContaining(plan.map(({ config, ...row }) => expect.objectContaining(row))),
    });
  }
});

it("work goes on from the release's checkpoint and results, with nothing lost or doubled", async () => {
  const { checkpoint, reflections, deadLetters, eventIds } = fixture('interrupted.json.gz');
  const judge = await serving(() => completion());
  const site = await deployment(
    { ...judgeSettings(judge), TOPIC_PREFIX },
    { partitions: 1, inputConfig: { 'retention.ms': -1 } },
  );
  await site.send(INPUT_RECORDS);
  for (const [topic, records] of Object.entries({ reflections, 'dead-letters': deadLetters })) {
    await site.createTopic(topic, 1);
    await site.send(records, topic);
  }
  await commit(site, 'reflect', 'interactions', checkpoint);

  site.run();
  await site.recorded();
  const asked = judge.calls.map(({ raw }) => Number(/Question (\d+)/.exec(raw)[1])).sort((a, b) => a - b);
  expect(asked).toEqual([3, 4, 17, 45, 50, 51, 52, 53, 54, 55, 56, 57, 58, 59]);
  expect(idsOf(await site.results())).toEqual(eventIds);
  expect(idsOf(await site.sql('SELECT event_id FROM reflections'))).toEqual(eventIds);
  expect(await site.read('dead-letters')).toHaveLength(1);
  expect(await site.committed('reflect', 'interactions')).toMatchObject([{ metadata: 'afterthought1:1o:' }]);
});

it.each([1, 2])('Record goes on from the offset that version %d committed for its store', async (version) => {
  const site = await deployment({ ...STORE_SETTINGS, DATA_DIR: releasedDataDir(version) }, { partitions: 1 });
  const [before, after] = fixture('interrupted.json.gz').reflections;
  await site.createTopic('reflections', 1);
  await site.send([before, after], 'reflections');
  await commit(site, 'record', 'reflections', {
    offset: '1',
    metadata: fixture('store-marker.json', version),
  });

  const service = site.run({}, ['--roles', 'record']);
  await site.recorded();
  await service.stop();
  expect(
    await rowsOf(['sql', "SELECT event_id FROM reflections WHERE judge LIKE 'llm/%'"], site.env),
  ).toEqual([{ event_id: JSON.parse(after.value).event_id }]);
});

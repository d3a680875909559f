import { rmSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { event } from '../support/conversations.js';
import { byId } from '../support/deployment.js';
import { scenario, slowFault } from './scenario.js';

describe('each event is settled exactly once', () => {
  it("with commits of many batches, records near the broker's limit, and a null value", async () => {
    const site = await scenario(
      'sizes',
      { COMMIT_INTERVAL_MS: '1000', JUDGE_CONCURRENCY: '64' },
      { partitions: 1 },
    );
    await site.createTopic('reflections', 1, { 'max.message.bytes': 50_000 });
    const nearLimit = 1_048_400;
    const oversized = [
      event(0, { event_id: 'long', input_text: 'q '.repeat(250_000), output_text: 'a '.repeat(270_000) }),
      { key: 'huge-junk', value: 'x'.repeat(nearLimit) },
      {
        partition: 0,
        key: 'huge-key'.padEnd(nearLimit - 1000, '-'),
        value: JSON.stringify(event(0, { event_id: 'keyed' })),
      },
      { key: 'null-value', value: null },
    ];
    for (const record of oversized) await site.send([record]);
    site.valid.add('long');
    site.invalid.push('huge-junk', 'huge-key----', 'null-value');
    await site.feed(200);
    site.run();

    const { results, letters } = await site.expectExactlyOnce();
    expect(results.find(({ event_id }) => event_id === 'long')).toMatchObject({
      type: 'reflection_completed',
      truncated: true,
    });
    expect(letters['huge-junk'].headers).toMatchObject({
      reason: 'undecodable',
      'afterthought.clipped': 'true',
      'afterthought.origin.offset': '1',
    });
    expect(letters['huge-key----'].headers.reason).toBe('too_large');
  });

  it('from a transactional input, whose aborted records are never judged', async () => {
    const site = await scenario('transactional', {}, { partitions: 1 });
    const topic = site.topic('interactions');
    const [a, b] = await Promise.all(
      ['a', 'b'].map((name) => site.newProducer({ transactionalId: site.topic(name) })),
    );
    const aborted = (key) => [{ key, value: JSON.stringify(event(0, { event_id: 'aborted' })) }];
    for (let round = 0; round < 3; round++) {
      const [first, second] = [await a.transaction(), await b.transaction()];
      await first.send({ topic, messages: [...aborted(Buffer.alloc(4)), ...aborted('k')] });
      await second.send({ topic, messages: aborted('k') });
      await site.feed(10);
      await Promise.all([first.abort(), second.abort()]);
      const kept = await a.transaction();
      await kept.send({
        topic,
        messages: site.traffic(10).map((item) => ('value' in item ? item : { value: JSON.stringify(item) })),
      });
      await kept.commit();
      if (round === 1) site.run();
    }
    await site.expectExactlyOnce();
  });

  it('from a compacted input', async () => {
    const inputConfig = { 'cleanup.policy': 'compact', 'segment.ms': 100, 'min.cleanable.dirty.ratio': 0 };
    const site = await scenario('compacted', {}, { partitions: 1, inputConfig });
    const sent = site.traffic(60);
    await site.send(sent.flatMap((item) => [{ key: item.key ?? item.event_id, value: 'superseded' }, item]));
    await expect
      .poll(
        async () => {
          await site.feed(1);
          return (await site.read('interactions')).some(({ value }) => String(value) === 'superseded');
        },
        { interval: 500 },
      )
      .toBe(false);
    site.run();
    await site.expectExactlyOnce();
  });

  slowFault('when the input gains partitions that the outputs lack', async () => {
    const site = await scenario('widened', {}, { partitions: 1 });
    const widen = (name, count) =>
      site.admin((admin) =>
        admin.createPartitions({ topicPartitions: [{ topic: site.topic(name), count }] }),
      );
    async function feedPartition(partition) {
      await widen('interactions', partition + 1);
      await expect
        .poll(
          async () =>
            (await site.admin((admin) => admin.fetchTopicOffsets(site.topic('interactions')))).length,
        )
        .toBe(partition + 1);
      const messages = site
        .traffic(20)
        .map((item) => ({ partition, ...('value' in item ? item : { value: JSON.stringify(item) }) }));
      await (await site.newProducer()).send({ topic: site.topic('interactions'), messages });
    }
    const widening = site.run();
    await site.busy();
    await feedPartition(1);
    await site.recorded();
    await widening.stop();

    await feedPartition(2);
    const lockedDown = site.run({ CREATE_TOPICS: 'false' });
    await lockedDown.logged(/reflections has too few partitions \(2\). Widen it to 3/);
    await site.busy();
    for (const name of ['reflections', 'dead-letters']) await widen(name, 3);
    await site.expectExactlyOnce();
  });
});

describe('after an operator has stepped in', () => {
  it('reset offsets judge events again and SQL counts each once; a deleted store is rebuilt from the topic', async () => {
    const site = await scenario('reset');
    await site.feed(60);
    const first = site.run();
    await site.recorded();
    const original = await site.results();
    await first.stop();
    const partitions = [0, 1].map((partition) => ({ partition, offset: '0' }));
    await site.admin((admin) =>
      admin.setOffsets({ groupId: site.topic('reflect'), topic: site.topic('interactions'), partitions }),
    );

    const second = site.run();
    await site.recorded();
    expect(await site.results()).toHaveLength(2 * original.length);
    await site.expectStored(original);
    await second.stop();

    rmSync(site.env.DATA_DIR, { recursive: true });
    await site.run({}, ['--roles', 'record,aggregate']).logged('filled from the start');
    await expect
      .poll(() => site.sql('SELECT count() AS n FROM reflections'))
      .toEqual([{ n: original.length }]);
    await site.expectStored(byId(original));
  });

  it('offsets that were lost to retention are reported, and the rest is settled', async () => {
    const site = await scenario('retention', {}, { partitions: 1 });
    await site.feed(20);
    const first = site.run();
    await site.recorded();
    await first.stop();
    await site.send(Array.from({ length: 5 }, (_, n) => event(n, { event_id: `lost${n}` })));
    await site.feed(20);
    await site.expireRecords('interactions', 25);

    await site.run().logged(/"error".*Offsets 20 to 24 were lost to retention/);
    await site.expectExactlyOnce();
  });
});

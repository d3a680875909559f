import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, it, onTestFinished } from 'vitest';
import {
  awaitResult,
  createProducer,
  subscribeToResults,
  subscribeToWeeklyMetrics,
} from '../../src/index.js';
import { freePort } from '../../src/platform/local/broker-config.js';
import { kafkaClasspath } from '../../src/platform/local/java-broker.js';
import { run } from '../../src/platform/local/programs.js';
import { ROOT } from '../support/cli.js';
import { event, events } from '../support/conversations.js';
import { deployment, headersOf, idsOf } from '../support/deployment.js';
import { itWith, kcat, pythonWith } from '../support/programs.js';
import { jsonLines } from '../support/scratch.js';
import { chatSpan, otlpBatch, otlpSpan, PROTOBUF_BATCH } from '../support/spans.js';

const CODECS = ['gzip', 'snappy', 'lz4', 'zstd'];
const inRoot = (env) => ({ cwd: ROOT, env: { ...process.env, ...env } });
const typescriptExample = (env) =>
  run(process.execPath, ['--import', 'tsx', 'docs/examples/produce.ts'], inRoot(env));
const optionsOf = (site) => ({ brokers: [site.broker], topicPrefix: site.env.TOPIC_PREFIX });

describe('the service reads', () => {
  itWith('kcat', 'java')(
    'gzip, snappy, lz4 and zstd batches from kcat and from Java, and no bytes stall a partition',
    async () => {
      const site = await deployment({}, { partitions: 1 });
      const topic = site.topic('interactions');
      const noise = fc.sample(fc.uint8Array({ maxLength: 300 }), { seed: 1, numRuns: 300 });
      await site.send(
        noise.map((bytes) => ({
          key: Buffer.from(bytes),
          value: Buffer.from(bytes),
          headers: { h: Buffer.from(bytes) },
        })),
      );
      const long = (event_id) => event(0, { event_id, input_text: 'A long question. '.repeat(300) });
      const ids = (client) =>
        CODECS.flatMap((codec) => Array.from({ length: 40 }, (_, n) => `${client}-${codec}-${n}`));
      for (const codec of CODECS)
        await kcat(
          ['-P', '-b', site.broker, '-t', topic, '-z', codec],
          jsonLines(
            ids('kcat')
              .filter((id) => id.includes(codec))
              .map(long),
          ),
        );
      await run('java', [
        '-cp',
        await kafkaClasspath(),
        `${ROOT}/test/support/Produce.java`,
        site.broker,
        topic,
        JSON.stringify(long('java-CODEC-N')),
      ]);

      site.run({}, ['--roles', 'reflect']);
      await site.reflected();
      expect(idsOf(await site.results())).toEqual([...ids('java'), ...ids('kcat')].sort());
      expect(await site.read('dead-letters')).toHaveLength(noise.length);
    },
  );

  it("a collector's OTLP batches, from a topic wider than its input, and counts the spans that it passes over", async () => {
    const site = await deployment({}, { partitions: 1 });
    await site.createTopic('otlp', 3);
    const batch = (traceId) =>
      JSON.stringify(
        otlpBatch(otlpSpan('db', { 'db.system': 'x' }), chatSpan('s1', 'Hi', 'Hello.', { traceId })),
      );
    await site.send(
      [
        { partition: 0, value: batch('a') },
        { partition: 0, value: batch('a') },
        { partition: 2, value: batch('b') },
        { partition: 2, value: PROTOBUF_BATCH },
        { partition: 1, value: Buffer.from([10, 2, 0xff]) },
      ],
      'otlp',
    );
    const service = site.run({ TOPIC_OTLP: site.topic('otlp'), TOPIC_PARTITIONS: '2' }, [
      '--roles',
      'split,reflect',
    ]);
    await expect.poll(async () => (await site.read('interactions')).length, { interval: 1000 }).toBe(3);
    await site.reflected();
    expect(idsOf(await site.results())).toEqual([`${'01'.repeat(16)}-${'02'.repeat(8)}`, 'a-s1', 'b-s1']);
    expect((await site.read('dead-letters')).map((letter) => headersOf(letter).detail)).toEqual([
      expect.stringContaining('otlp_json'),
    ]);
    await expect
      .poll(async () => (await fetch(`${await service.url()}/metrics`)).text())
      .toContain('afterthought_spans_total{outcome="not_a_model_call"} 1');
  });

  itWith('kcat', 'python')('what the examples in TypeScript, Python and kcat send', async () => {
    const site = await deployment();
    site.run({}, ['--roles', 'reflect']);
    await site.reflected().then(() => site.read('reflections'));
    expect(JSON.parse((await run('sh', ['docs/examples/kcat.sh'], inRoot(site.env))).stdout)).toMatchObject({
      output_text: '7 is a prime number.',
    });
    const { stdout } = await run(
      'python3',
      ['docs/examples/produce.py'],
      inRoot({ ...site.env, ...(await pythonWith('confluent-kafka')) }),
    );
    expect(await awaitResult(stdout.trim(), optionsOf(site))).toMatchObject({
      type: 'reflection_completed',
      session_id: 'session-1',
    });
    expect((await typescriptExample(site.env)).stdout).toBe('Answered the user\nreflection_completed\n');
  });
});

itWith('kcat')(
  'librdkafka puts a key on the same partition as `publish`, with the documented partitioner',
  async () => {
    const site = await deployment({}, { partitions: 7 });
    const sent = events(40);
    await site.cli(['publish', '-'], {}, { input: jsonLines(sent) });
    const [partitioner] = /partitioner=\w+/.exec(readFileSync(`${ROOT}/docs/producing.md`, 'utf8'));
    const lines = sent.map(({ event_id }) => `${event_id}:{}\n`).join('');
    await kcat(['-P', '-b', site.broker, '-t', site.topic('interactions'), '-K:', '-X', partitioner], lines);
    const places = (await site.read('interactions')).map(({ key, partition }) => `${key} ${partition}`);
    expect([places.length, new Set(places).size]).toEqual([80, 40]);
  },
);

describe('an application', () => {
  it('finishes its own task, and exits, while the broker is down', async () => {
    expect(await typescriptExample({ KAFKA_BROKERS: `127.0.0.1:${await freePort()}` })).toMatchObject({
      stdout: 'Answered the user\n',
      stderr: expect.stringMatching(/^Dropped \w+: closed\n$/),
    });
  });

  it('finishes its own task while the judge is down, and a wait for the result times out', async () => {
    const site = await deployment({ JUDGE_URL: `http://127.0.0.1:${await freePort()}`, JUDGE_MODEL: 'down' });
    const service = site.run({}, ['--roles', 'reflect']);
    const producer = createProducer(optionsOf(site));
    const [id] = producer.reflectOnAll(events(3, (n) => ({ event_id: 2n ** 63n + BigInt(n) })));
    expect(id).toBe('9223372036854775808');
    expect([await producer.flush(60_000), producer.stats()]).toEqual([
      true,
      { sent: 3, buffered: 0, dropped: 0 },
    ]);
    await producer.close();
    await service.logged('ECONNREFUSED');
    expect(await awaitResult(id, { ...optionsOf(site), timeoutMs: 500 })).toBeUndefined();
  });

  it('is never thrown at: drops are counted and reported, and the rest goes out when Kafka is ready', async () => {
    const site = await deployment({}, { partitions: 0 });
    const [drops, errors] = [[], []];
    const onDrop = ({ reason }) => {
      drops.push(reason);
      throw new Error('a careless callback');
    };
    const producer = createProducer({
      ...optionsOf(site),
      maxBufferBytes: 30_000,
      onDrop,
      onError: (error) => errors.push(error),
    });
    const circular = event(1);
    circular.context = { circular };
    const ids = producer.reflectOnAll([
      undefined,
      circular,
      { input_text: 1 },
      event(2, { output_text: 'x'.repeat(9000) }),
      ...events(100),
    ]);
    expect(ids).toEqual(Array(104).fill(expect.any(String)));
    await expect.poll(() => errors.length).toBeGreaterThan(0);
    expect(await producer.flush(10)).toBe(false);

    await site.createTopic('interactions', 1, { 'max.message.bytes': 5000 });
    await producer.close(60_000);
    producer.reflectOn(event(1));
    await expect.poll(() => [...new Set(drops)]).toEqual(['invalid', 'buffer_full', 'too_large', 'closed']);
    const sent = (await site.read('interactions')).length;
    expect([sent > 10, producer.stats()]).toEqual([true, { sent, buffered: 0, dropped: 105 - sent }]);
  });

  it('loads neither the store nor a model with the public API', async () => {
    const hook =
      'export const load = (url, context, next) => { if (/chdb|clickhouse|node_modules.openai|judges|dist.store/.test(url)) throw new Error(url); return next(url, context) }';
    const script = `(await import('node:module')).register(${JSON.stringify(`data:text/javascript,${encodeURIComponent(hook)}`)}); console.log(Object.keys(await import('afterthought')).join())`;
    expect((await run(process.execPath, ['--input-type=module', '-e', script], inRoot())).stdout).toBe(
      'awaitResult,createProducer,recall,subscribeToResults,subscribeToSessions,subscribeToWeeklyMetrics,tryRecall\n',
    );
  });
});

describe('a subscriber', () => {
  it('gets typed results and weekly rows, never an aborted or foreign one, and a result again after its handler fails', async () => {
    const site = await deployment({}, { partitions: 1 });
    await site.send(events(3));
    site.run();
    await site.recorded();
    const transaction = await (
      await site.newProducer({ transactionalId: site.topic('other') })
    ).transaction();
    const forged = JSON.stringify({ ...(await site.results())[0], event_id: 'aborted' });
    await transaction.send({
      topic: site.topic('reflections'),
      messages: [Buffer.alloc(4), 'k'].map((key) => ({ key, value: forged })),
    });
    await transaction.abort();
    for (const name of ['reflections', 'weekly-metrics'])
      await site.send([{ key: 'k', value: 'foreign' }], name);
    await site.send([event(3)]);

    const [seen, weeks, errors] = [[], [], []];
    const options = { ...optionsOf(site), onError: (error) => errors.push(error.message) };
    const subscriptions = [
      subscribeToResults(
        { ...options, groupId: site.topic('a') },
        ({ event_id }) => seen.push(event_id) === 1 && undefined.oops,
      ),
      subscribeToWeeklyMetrics({ ...options, groupId: site.topic('b') }, (row) => weeks.push(row)),
    ];
    onTestFinished(() => Promise.all(subscriptions.map((subscription) => subscription.close())));
    await expect.poll(() => seen).toEqual(['e0', 'e0', 'e1', 'e2', 'e3']);
    await expect.poll(() => weeks.findLast(({ scope }) => scope === 'overall')?.completed).toBe(4);
    expect(errors).toContainEqual(expect.stringContaining('The handler failed'));
    expect(errors).toContainEqual(expect.stringContaining('Skipping a record that is not a result'));
  });
});

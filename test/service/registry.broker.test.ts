import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { SchemaRegistry } from '@kafkajs/confluent-schema-registry';
import avro from 'avsc';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { OUTAGE_MS, scenario } from '../faults/scenario.js';
import { ROOT } from '../support/cli.js';
import { event } from '../support/conversations.js';
import { byId, deployment, headersOf, idsOf } from '../support/deployment.js';
import { proxyTo } from '../support/proxy.js';
import { frame, startRegistry } from '../support/registry.js';

const published = (name) => JSON.parse(readFileSync(`${ROOT}/schemas/${name}`, 'utf8'));

let registry;
beforeAll(async () => {
  registry = await startRegistry();
});
afterAll(() => registry?.stop());

async function asAvro(schema, value) {
  const id = await registry.register(`subject-${Math.random()}`, schema);
  return { value: frame(id, avro.Type.forSchema(schema).toBuffer(value)) };
}

describe('with a schema registry', () => {
  it('reads Avro, JSON Schema and plain JSON from one topic, and writes Avro that a stock client reads', async () => {
    const site = await deployment({ SCHEMA_REGISTRY_URL: registry.url, OUTPUT_FORMAT: 'avro' });
    const shared = {
      history: [{ role: 'system', content: 'Be brief.' }],
      context: { plan: 'pro', seats: [1, 2] },
    };
    const jsonId = await registry.register('json-value', published('interaction.schema.json'), 'JSON');
    await site.send([
      await asAvro(
        published('interaction.avsc'),
        event(1, {
          ...shared,
          event_id: 'avro',
          context: JSON.stringify(shared.context),
          occurred_at: Date.parse('2026-03-04T12:00:00Z'),
        }),
      ),
      { value: frame(jsonId, JSON.stringify(event(1, { ...shared, event_id: 'framed-json' }))) },
      event(1, { ...shared, event_id: 'plain' }),
      event(1, { event_id: 'skipped', reflect: false }),
    ]);
    site.run();
    await site.recorded();

    const stock = new SchemaRegistry({ host: registry.url });
    const decodeAll = async (name) =>
      Promise.all((await site.read(name)).map(({ value }) => stock.decode(value)));
    const results = byId(await decodeAll('reflections'));
    expect(idsOf(results)).toEqual(['avro', 'framed-json', 'plain', 'skipped']);
    const rows = byId(await site.sql("SELECT * FROM reflections WHERE type = 'reflection_completed'"));
    expect(rows).toHaveLength(3);
    for (const [at, row] of rows.entries()) {
      const expected = {
        helpfulness: results[2].helpfulness,
        occurred_at: '2026-03-04T12:00:00.000Z',
        history: shared.history,
        context: JSON.stringify(shared.context),
      };
      expect(row).toMatchObject(expected);
      expect(results[at]).toMatchObject({ ...expected, principle_scores: row.principle_scores });
    }
    await expect
      .poll(async () => (await decodeAll('weekly-metrics')).findLast((row) => row.scope === 'overall'))
      .toMatchObject({ completed: 3, skipped: 1 });
  });

  it('turns an unknown id, broken Avro, a short frame and Protobuf into dead letters that say so', async () => {
    const site = await deployment({ SCHEMA_REGISTRY_URL: registry.url }, { partitions: 1 });
    const avroId = await registry.register('broken-value', published('interaction.avsc'));
    const protoId = await registry.register(
      'proto-value',
      'syntax = "proto3"; message Chat { string input_text = 1; }',
      'PROTOBUF',
    );
    await site.send([
      { key: 'a', value: frame(987_654, 'x') },
      { key: 'b', value: frame(avroId, [0x7e]) },
      { key: 'c', value: Buffer.from([0, 1]) },
      { key: 'd', value: frame(protoId, [0, 10, 1, 65]) },
      event(1),
    ]);
    site.run({}, ['--roles', 'reflect']);
    await site.reflected();
    expect(
      (await site.read('dead-letters')).map((letter) => `${letter.key} ${headersOf(letter).detail}`).sort(),
    ).toEqual([
      'a schema id 987654 is not in the registry',
      expect.stringContaining(`b not valid Avro for schema ${avroId}`),
      expect.stringContaining('too short'),
      expect.stringContaining('Protobuf'),
    ]);
    expect(idsOf(await site.results())).toEqual(['e1']);
  });

  it('waits, and makes no dead letter, when the URL has a wrong path', async () => {
    const site = await deployment({}, { partitions: 1 });
    await site.send([await asAvro(published('interaction.avsc'), event(1))]);
    const misled = site.run({ SCHEMA_REGISTRY_URL: `${registry.url}/wrong` }, ['--roles', 'reflect']);
    await misled.logged('Waiting: The schema registry');
    await misled.stop('SIGKILL');
    site.run({ SCHEMA_REGISTRY_URL: registry.url }, ['--roles', 'reflect']);
    await site.reflected();
    expect(await site.read('dead-letters')).toEqual([]);
    expect(idsOf(await site.results())).toEqual(['e1']);
  });

  it('settles each event exactly once through an outage of the registry', async () => {
    const proxy = await proxyTo(registry.port);
    onTestFinished(() => proxy.down());
    const site = await scenario('registry', {
      SCHEMA_REGISTRY_URL: registry.url.replace(registry.port, proxy.port),
    });
    const worker = site.run();
    await site.busy();
    proxy.down();
    const schema = published('interaction.avsc');
    const id = await registry.register('outage-value', schema);
    const type = avro.Type.forSchema(schema);
    const framed = (item) => ({ value: frame(id, type.toBuffer({ ...item, context: null })) });
    await site.send(site.traffic(60).map((item) => ('value' in item ? item : framed(item))));
    await worker.logged('Waiting: The schema registry');
    await sleep(OUTAGE_MS);
    await proxy.up();
    await site.expectExactlyOnce();
  });

  it('reads older and newer writer schemas, unions, logical times, 64-bit ids and any JSON Schema draft', async () => {
    const site = await deployment({ SCHEMA_REGISTRY_URL: registry.url }, { partitions: 1 });
    const record = (...fields) => ({
      type: 'record',
      name: 'Chat',
      fields: [{ name: 'input_text', type: 'string' }, { name: 'output_text', type: 'string' }, ...fields],
    });
    const text = { input_text: 'Q', output_text: 'A' };
    const time = (logicalType) => ({ name: 'occurred_at', type: ['null', { type: 'long', logicalType }] });
    const id = { name: 'event_id', type: ['null', 'int', 'long', 'string'] };
    const raw = async (schema, bytes) => ({
      value: frame(await registry.register(`s-${Math.random()}`, schema), bytes),
    });
    const QA = [2, 81, 2, 65];
    const draft2020 = {
      $schema: 'https://json-schema.org/draft/2020-12/schema',
      type: 'object',
      properties: { occurred_at: { type: 'string', format: 'date-time' } },
    };
    await site.send([
      { ...(await asAvro(record(), text)), timestamp: String(Date.now()) },
      await asAvro(
        record(id, time('timestamp-micros'), { name: 'later', type: { type: 'map', values: 'long' } }),
        { ...text, event_id: { int: 7 }, occurred_at: 1772625600250000, later: { a: 1 } },
      ),
      await raw(record({ name: 'event_id', type: 'long' }), [...QA, 0xfe, ...Array(8).fill(0xff), 1]),
      {
        value: frame(
          await registry.register('draft-value', draft2020, 'JSON'),
          JSON.stringify({ ...text, event_id: 'json', occurred_at: '2026-03-04T12:00:00.250Z' }),
        ),
      },
      // An array that claims 2^40 items.
      await raw(record({ name: 'tags', type: { type: 'array', items: 'null' } }), [
        ...QA,
        ...Array(5).fill(0x80),
        0x40,
      ]),
    ]);
    site.run({}, ['--roles', 'reflect']);
    await site.reflected();
    const results = await site.results();
    expect(results).toMatchObject(Array(4).fill(text));
    expect(idsOf(results)).toEqual(expect.arrayContaining(['7', '9223372036854775807', 'json']));
    expect(
      results.filter((result) => !result.occurred_at_defaulted).map((result) => result.occurred_at),
    ).toEqual(Array(2).fill('2026-03-04T12:00:00.250Z'));
    expect((await site.read('dead-letters')).map((letter) => headersOf(letter).detail)).toEqual([
      expect.stringContaining('count is larger'),
    ]);
  });
});

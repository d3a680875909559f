import { gzipSync } from 'node:zlib';
import kafkajs from 'kafkajs';
import { describe, expect, it, onTestFinished } from 'vitest';
import { builtinJudge } from '../../src/judges/built-in/judge.js';
import { createLog } from '../../src/platform/runtime/log.js';
import { parseSettings } from '../../src/platform/settings/settings.js';
import { startService } from '../../src/service.js';
import { CODEC, encodeRecord, zstdOfZeros } from '../support/batches.js';
import { event, events } from '../support/conversations.js';
import { deployment, headersOf, idsOf } from '../support/deployment.js';
import { completion, judgeSettings } from '../support/judge-answers.js';
import { serving } from '../support/llm-judge.js';
import { HANG } from '../support/stand-in.js';
import { resultOf } from '../support/store.js';

/** Sends one record of zeros in a batch that is compressed by `compress`, without ever holding the record. */
async function sendCompressed(site, codec, compress) {
  const original = kafkajs.CompressionCodecs[codec];
  kafkajs.CompressionCodecs[codec] = () => ({ compress: async () => compress() });
  try {
    const producer = await site.newProducer();
    await producer.send({ topic: site.topic('interactions'), compression: codec, messages: [{ value: '' }] });
  } finally {
    kafkajs.CompressionCodecs[codec] = original;
  }
}

describe('no record stops the stream', () => {
  it('a small batch that decompresses past the limit becomes a dead letter, and its neighbours are judged', async () => {
    const site = await deployment({}, { partitions: 1 });
    // The broker checks each record as it is produced, and one of 900 MB would exhaust the test broker's heap.
    const size = 100e6;
    await site.send([event(0)]);
    await sendCompressed(site, CODEC.zstd, () => zstdOfZeros(size));
    await site.send([event(1)]);
    await sendCompressed(site, CODEC.gzip, () => gzipSync(encodeRecord(Buffer.alloc(size))));
    await site.send([event(2)]);

    const service = site.run({}, ['--roles', 'reflect']);
    await site.reflected();
    expect(idsOf(await site.results())).toEqual(idsOf(events(3)));
    expect((await site.read('dead-letters')).map(headersOf)).toMatchObject(
      [1, 3].map((offset) => ({
        reason: 'too_large',
        detail: expect.stringContaining(`offsets ${offset} to ${offset}`),
      })),
    );
    await service.logged('offsets 3 to 3 decompresses to more than 64 MiB');
  });

  it('a throw while one event is handled makes a dead letter of that event alone', async () => {
    const site = await deployment({}, { partitions: 1 });
    await site.send([event(0), event(1, { output_text: 'THROW' }), event(2)]);
    const judge = {
      ...builtinJudge,
      judge: (exchange) => (exchange.output_text === 'THROW' ? 'x'.repeat(-1) : builtinJudge.judge(exchange)),
    };
    const service = await startService(parseSettings(site.env), {
      log: createLog('silent'),
      roles: ['reflect'],
      judge,
    });
    onTestFinished(() => service.stop());
    await Promise.race([service.crashed, site.reflected()]);
    expect(idsOf(await site.results())).toEqual(['e0', 'e2']);
    expect((await site.read('dead-letters')).map(headersOf)).toMatchObject([
      {
        reason: 'internal_error',
        detail: expect.stringMatching(/^RangeError/),
        'afterthought.origin.offset': '1',
      },
    ]);
  });

  it('Record counts and skips foreign records, but waits at a result of ours that it cannot read', async () => {
    const site = await deployment({}, { partitions: 1 });
    await site.createTopic('reflections', 1);
    const ours = (value) => ({ value: JSON.stringify(value), headers: { type: 'reflection_completed' } });
    const foreign = [Buffer.of(0, 0, 0, 0, 1, 2), '{"schema_version":2}', 'text', null].map((value) => ({
      key: 'k',
      value,
    }));
    await site.send([...foreign, ours(await resultOf(event(0)))], 'reflections');
    const service = site.run({}, ['--roles', 'record']);
    const url = await service.url();
    await site.recorded();
    expect(await site.sql('SELECT event_id FROM reflections')).toEqual([{ event_id: 'e0' }]);
    expect(await (await fetch(`${url}/metrics`)).text()).toContain(
      'afterthought_foreign_records_total{role="record"} 4',
    );

    await site.send([ours({ schema_version: 2 }), ours(await resultOf(event(1)))], 'reflections');
    await expect
      .poll(async () => (await (await fetch(`${url}/readyz`)).json()).checks)
      .toContainEqual({
        name: 'record results',
        ok: false,
        detail: expect.stringMatching(/offset 5: schema_version 2 is from a newer/),
      });
    expect([service.code, await site.lag('record', 'reflections')]).toEqual([undefined, 2]);
  });

  it('one partition that is stuck fails /readyz, although another goes on', async () => {
    const judge = await serving(({ raw }) => (raw.includes('STUCK') ? HANG : completion()));
    const site = await deployment({ ...judgeSettings(judge), STALL_TIMEOUT_MS: '1500' });
    const on = (partition, one) => ({ partition, value: JSON.stringify(one) });
    await site.send([on(1, event(0, { output_text: 'STUCK' }))]);
    const url = await site.run({}, ['--roles', 'reflect']).url();
    let sent = 0;
    await expect
      .poll(async () => {
        await site.send([on(0, event(++sent))]);
        return (await (await fetch(`${url}/readyz`)).json()).checks.find(({ name }) => name === 'reflect');
      })
      .toMatchObject({ ok: false, detail: expect.stringMatching(/no progress .*interactions\[1\]$/) });
  });
});

import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { closeSync, openSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { compressGzip, decompressGzip } from '../../src/platform/kafka/driver/gzip.js';
import { encodeBatch } from '../../src/platform/kafka/driver/record-batch.js';
import { BATCH_FRAMING, sizeOf, toKafka } from '../../src/platform/kafka/driver/records.js';
import { scratchFolder } from '../support/scratch.js';

const require = createRequire(import.meta.url);
const Decoder = require('kafkajs/src/protocol/decoder');
const decodeWithKafkajs = require('kafkajs/src/protocol/recordBatch/v0/decoder');

const ORIGIN = { producerId: '9007199254740993', producerEpoch: 3, firstSequence: 70, transactional: true };
const NOW = 1_700_000_000_000;
const codecOf = (batch) => batch.readInt16BE(21) & 7;

describe('a batch that we encode', () => {
  it('is read back by stock kafkajs', async () => {
    const bytes = fc.option(fc.nat(20_000).map((size) => Buffer.alloc(size >> (size % 12), 'text')));
    const record = fc.record({
      key: bytes,
      value: bytes,
      headers: fc.array(fc.tuple(fc.constantFrom('type', 'é'), bytes), { maxLength: 3 }),
      timestamp: fc.option(fc.integer({ min: 1, max: 2 * NOW }), { nil: undefined }),
    });
    await fc.assert(
      fc.asyncProperty(fc.array(record, { minLength: 1 }), async (records) => {
        const messages = records.map((one) => toKafka(one));
        const read = (await decodeWithKafkajs(new Decoder(await encodeBatch(messages, ORIGIN, NOW)))).records;
        const comparable = ({ key, value, headers, timestamp = String(NOW) }) => [
          key?.toString(),
          value?.toString(),
          timestamp,
          Object.entries(headers).map(([name, values]) => [name, [values].flat().map(String)]),
        ];
        expect(read.map(comparable)).toEqual(messages.map(comparable));
        expect(read[0].batchContext).toMatchObject({ producerId: ORIGIN.producerId, inTransaction: true });
      }),
    );
  });

  it('is compressed, unless that would take it over the size that was planned for it', async () => {
    const batchOf = (value) => encodeBatch([toKafka({ key: null, value, headers: [] })], ORIGIN);
    expect(codecOf(await batchOf(Buffer.alloc(1000, 'text')))).toBe(1);
    const value = randomBytes(1_000_000);
    const batch = await batchOf(value);
    expect(batch.length).toBeLessThanOrEqual(BATCH_FRAMING + sizeOf({ key: null, value, headers: [] }));
  });
});

it("gzip goes on while all of libuv's threads are taken", async () => {
  // Opening a named pipe holds a thread until the pipe has a writer.
  const pipe = join(scratchFolder(), 'pipe');
  execFileSync('mkfifo', [pipe]);
  const opening = Array.from({ length: 4 }, () => open(pipe, 'r'));
  try {
    const content = Buffer.from(randomBytes(50_000).toString('hex'));
    expect((await decompressGzip(await compressGzip(content), content.length)).equals(content)).toBe(true);
  } finally {
    const writer = openSync(pipe, 'r+');
    for (const file of await Promise.all(opening)) await file.close();
    closeSync(writer);
  }
});

import { gzipSync } from 'node:zlib';
import { compressFrame } from 'lz4-napi';
import snappy from 'snappyjs';
import { describe, expect, it } from 'vitest';
import { BATCH_LIMITS, decodeFetchResponse } from '../../src/platform/kafka/driver/fetch-response.js';
import { CODEC, encodeRecord, recordBatch, zstdOfZeros } from '../support/batches.js';

const int32s = (...values) => Buffer.from(Int32Array.from(values).buffer).swap32();

/** The messages that are decoded from a response with these batches in one partition. */
async function decoded(...batches) {
  const bytes = Buffer.concat(batches);
  const response = Buffer.concat([
    Buffer.alloc(10),
    int32s(1),
    Buffer.of(0, 1, 116),
    int32s(1, 0),
    Buffer.alloc(26),
    int32s(0, -1, bytes.length),
    bytes,
  ]);
  return (await decodeFetchResponse(response)).responses[0].partitions[0].messages;
}

const plain = (firstOffset, text) => recordBatch({ firstOffset, records: encodeRecord(Buffer.from(text)) });
const zeros = (size) => encodeRecord(Buffer.alloc(size));
const COMPRESSORS = { gzip: gzipSync, snappy: snappy.compress, lz4: compressFrame };

describe('a record batch', () => {
  it.each(Object.keys(COMPRESSORS))('in %s is read up to the limit, and refused beyond it', async (name) => {
    const batchOf = async (size) =>
      recordBatch({ firstOffset: 5, codec: CODEC[name], records: await COMPRESSORS[name](zeros(size)) });
    const [{ value }] = await decoded(await batchOf(BATCH_LIMITS.bytes - 100));
    expect(value.length).toBe(BATCH_LIMITS.bytes - 100);
    expect(await decoded(await batchOf(BATCH_LIMITS.bytes))).toMatchObject([
      { offset: '5', value: null, refused: { reason: 'too_large' } },
    ]);
  });

  it.each([
    ['decompresses to 900 MB', zstdOfZeros(900e6)],
    ['asks for a window of 1 GiB', zstdOfZeros(1000, 30)],
  ])('in zstd that %s is refused, with its offsets', async (_, records) => {
    const [first, second] = await decoded(
      plain(4, 'before'),
      recordBatch({ firstOffset: 5, count: 3, codec: CODEC.zstd, records }),
    );
    expect(String(first.value)).toBe('before');
    expect(second).toMatchObject({
      offset: '7',
      refused: { reason: 'too_large', detail: expect.stringContaining('offsets 5 to 7') },
    });
  });

  it('of too many tiny records is refused', async () => {
    const count = BATCH_LIMITS.recordsAndHeaders + 1;
    const records = gzipSync(Buffer.concat(Array(count).fill(zeros(0))));
    expect(await decoded(recordBatch({ count, codec: CODEC.gzip, records }))).toMatchObject([
      { refused: { reason: 'too_large' } },
    ]);
  });

  it.each(Object.keys(CODEC))('that is corrupt %s is refused, and does not throw', async (name) => {
    const records = Buffer.from('this is not what it claims to be');
    expect(await decoded(recordBatch({ codec: CODEC[name], records }))).toMatchObject([
      { refused: { reason: 'undecodable' } },
    ]);
  });

  it('is left for the next fetch once earlier ones have added up to the limit, or if it is cut short', async () => {
    const records = gzipSync(zeros(BATCH_LIMITS.bytes * 0.6));
    const large = [0, 1, 2].map((firstOffset) => recordBatch({ firstOffset, codec: CODEC.gzip, records }));
    expect((await decoded(...large)).map(({ offset }) => offset)).toEqual(['0', '1']);
    expect(await decoded(plain(0, 'whole'), plain(1, 'cut').subarray(0, 40))).toHaveLength(1);
  });

  it('that compaction has emptied still moves the position on', async () => {
    expect(await decoded(recordBatch({ firstOffset: 9, count: 0, records: Buffer.alloc(0) }))).toMatchObject([
      { offset: '9', isControlRecord: true },
    ]);
  });
});

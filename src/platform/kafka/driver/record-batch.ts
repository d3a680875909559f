// Encodes a record batch in one buffer. kafkajs allocates several for each record, and its gzip has no level.
import { ByteWriter, sizeOfNullableBytes, sizeOfVarint } from './byte-writer.js';
import { BATCH_LIMITS } from './fetch-response.js';
import { compressGzip } from './gzip.js';
import { BATCH_FRAMING } from './records.js';
import { internal } from './repairs/internals.js';

const [GZIP, TRANSACTIONAL] = [1, 16];
const MAGIC = 2;
/** The batch's length counts from here, and its checksum covers everything after itself. */
const [LENGTH_ENDS_AT, CHECKSUM_AT, CHECKSUM_ENDS_AT] = [12, 17, 21];

const crc32c = internal('protocol/recordBatch/crc32C') as (bytes: Buffer) => number;

/** What `toKafka` makes of a record. */
export interface OutgoingMessage {
  key: Buffer | null;
  value: Buffer | null;
  headers: Record<string, (Buffer | null)[]>;
  timestamp?: string | undefined;
}

interface BatchOrigin {
  producerId: string;
  producerEpoch: number;
  firstSequence: number;
  transactional: boolean;
}

/**
 * The batch is compressed only if that makes it smaller. So one that fits its topic's limit uncompressed, as
 * `splitBySize` makes sure, also fits when its content is random bytes.
 */
export async function encodeBatch(
  messages: readonly OutgoingMessage[],
  { producerId, producerEpoch, firstSequence, transactional }: BatchOrigin,
  now = Date.now(),
): Promise<Buffer> {
  const times = messages.map(({ timestamp }) => Number(timestamp ?? now));
  const [firstTime = now] = times;
  const plain = encodeRecords(
    messages,
    times.map((time) => time - firstTime),
  );
  // Our own consumers refuse to decompress more than this.
  const compressed = plain.length > BATCH_LIMITS.bytes ? plain : await compressGzip(plain);
  const records = compressed.length < plain.length ? compressed : plain;

  const size = BATCH_FRAMING + records.length;
  // The broker fills in the first offset and the leader epoch.
  const [firstOffset, leaderEpoch, checksum] = [0, 0, 0];
  const batch = new ByteWriter(size)
    .int64(firstOffset)
    .int32(size - LENGTH_ENDS_AT)
    .int32(leaderEpoch)
    .int8(MAGIC)
    .int32(checksum)
    .int16((records === plain ? 0 : GZIP) | (transactional ? TRANSACTIONAL : 0))
    .int32(messages.length - 1)
    .int64(firstTime)
    .int64(times.reduce((latest, time) => Math.max(latest, time)))
    .int64(producerId)
    .int16(producerEpoch)
    .int32(firstSequence)
    .int32(messages.length)
    .bytes(records).written;
  batch.writeUInt32BE(crc32c(batch.subarray(CHECKSUM_ENDS_AT)), CHECKSUM_AT);
  return batch;
}

function encodeRecords(messages: readonly OutgoingMessage[], timeDeltas: readonly number[]): Buffer {
  let total = 0;
  const records = messages.map(({ key, value, headers: byName }, offsetDelta) => {
    const timeDelta = timeDeltas[offsetDelta] ?? 0;
    // A header is written as a name and a value, which are encoded like the record's own key and value.
    const headerParts: (Buffer | null)[] = [];
    for (const [name, values] of Object.entries(byName))
      for (const bytes of values) headerParts.push(Buffer.from(name), bytes);
    let size = 1 + sizeOfVarint(timeDelta) + sizeOfVarint(offsetDelta) + sizeOfVarint(headerParts.length / 2);
    for (const bytes of [key, value, ...headerParts]) size += sizeOfNullableBytes(bytes);
    total += sizeOfVarint(size) + size;
    return { size, timeDelta, offsetDelta, key, value, headerParts };
  });

  const writer = new ByteWriter(total);
  const noAttributes = 0;
  for (const { size, timeDelta, offsetDelta, key, value, headerParts } of records) {
    writer.varint(size).int8(noAttributes).varint(timeDelta).varint(offsetDelta);
    writer
      .nullableBytes(key)
      .nullableBytes(value)
      .varint(headerParts.length / 2);
    for (const bytes of headerParts) writer.nullableBytes(bytes);
  }
  return writer.written;
}

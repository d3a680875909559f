// Decodes version 11 of the Fetch response into the objects that kafkajs expects. Its own decoder
// decompresses every batch whatever its size, and stops the consumer on a batch that is corrupt.
import { codeOf, FatalError, messageOf } from '../../runtime/errors.js';
import { ByteReader } from './byte-reader.js';
import { DECOMPRESSORS, TooLarge } from './codecs.js';
import type { RefusedBatch } from './records.js';

/** What one record batch may hold once it is decompressed. A larger one is refused. */
export const BATCH_LIMITS = { bytes: 64 * 1024 * 1024, recordsAndHeaders: 500_000 };

const LENGTH_ENDS_AT = 12;
const MAGIC_AT = 16;
const [CODEC_BITS, LOG_APPEND_TIME, TRANSACTIONAL, CONTROL] = [7, 8, 16, 32];

/** How much of BATCH_LIMITS the batches of one response have used between them. */
type Usage = typeof BATCH_LIMITS;

export interface FetchedMessage {
  offset: string;
  timestamp: string;
  isControlRecord: boolean;
  leaderEpoch: number;
  batchContext?: { producerId: string; inTransaction: boolean };
  key: Buffer | null;
  value: Buffer | null;
  headers: Record<string, Buffer | null | (Buffer | null)[]>;
  /** Set on the one message that stands for a batch that could not be read. */
  refused?: RefusedBatch;
}

/** `decodeLegacy` is for a partition whose messages are in a format from before Kafka 0.11. */
export async function decodeFetchResponse(
  payload: Buffer,
  decodeLegacy: (messageSet: Buffer) => Promise<unknown[]>,
): Promise<object> {
  const reader = new ByteReader(payload);
  const header = {
    throttleTime: 0,
    clientSideThrottleTime: reader.int32(),
    errorCode: reader.int16(),
    sessionId: reader.int32(),
  };
  const responses = reader.array(() => ({
    topicName: reader.string(),
    partitions: reader.array(() => ({
      partition: reader.int32(),
      errorCode: reader.int16(),
      highWatermark: String(reader.int64()),
      lastStableOffset: String(reader.int64()),
      lastStartOffset: String(reader.int64()),
      abortedTransactions: reader.array(() => ({
        producerId: String(reader.int64()),
        firstOffset: String(reader.int64()),
      })),
      preferredReadReplica: reader.int32(),
      batches: reader.nullableBytes(reader.int32()) ?? Buffer.alloc(0),
      messages: [] as unknown[],
    })),
  }));

  const used: Usage = { bytes: 0, recordsAndHeaders: 0 };
  for (const partition of responses.flatMap(({ partitions }) => partitions)) {
    const { batches } = partition;
    const isLegacy = (batches[MAGIC_AT] ?? 2) < 2;
    partition.messages = await (isLegacy ? decodeLegacy(batches) : decodeBatches(batches, used));
  }
  return { ...header, responses };
}

/**
 * It stops when the response has used up the limits of one batch, since many batches that are each within the
 * limits would add up. The rest is fetched again, and so is a last batch that the broker has cut short.
 */
async function decodeBatches(batches: Buffer, used: Usage): Promise<FetchedMessage[]> {
  const decoded: FetchedMessage[][] = [];
  for (let at = 0, end; at + LENGTH_ENDS_AT <= batches.length; at = end) {
    end = at + LENGTH_ENDS_AT + batches.readUInt32BE(at + LENGTH_ENDS_AT - 4);
    if (end > batches.length) break;
    if (used.bytes >= BATCH_LIMITS.bytes || used.recordsAndHeaders >= BATCH_LIMITS.recordsAndHeaders) break;
    decoded.push(await decodeBatch(new ByteReader(batches.subarray(at, end)), used));
  }
  return decoded.flat();
}

async function decodeBatch(reader: ByteReader, used: Usage): Promise<FetchedMessage[]> {
  const firstOffset = reader.int64();
  // The length.
  reader.int32();
  const leaderEpoch = reader.int32();
  // The magic byte and the checksum.
  reader.bytes(5);
  const attributes = reader.int16();
  const lastOffset = firstOffset + reader.int32();
  const [firstTimestamp, maxTimestamp] = [reader.int64(), reader.int64()];
  const batchContext = {
    producerId: String(reader.int64()),
    inTransaction: (attributes & TRANSACTIONAL) > 0,
  };
  // The producer's epoch and first sequence number.
  reader.bytes(6);
  const count = reader.int32();
  const isControlRecord = (attributes & CONTROL) > 0;
  const standIn = {
    offset: String(lastOffset),
    timestamp: String(maxTimestamp),
    leaderEpoch,
    key: null,
    value: null,
    headers: {},
  };
  // Compaction can leave a batch empty. A control record in its place lets the consumer move past it.
  if (count <= 0) return [{ ...standIn, isControlRecord: true }];

  try {
    const records = new ByteReader(await decompress(attributes & CODEC_BITS, reader.bytes(reader.remaining)));
    used.bytes += records.remaining;
    const messages: FetchedMessage[] = [];
    let items = 0;
    while (messages.length < count) {
      // The record's length and its attributes.
      records.varint();
      records.int8();
      const timestamp = firstTimestamp + records.varint();
      const offset = String(firstOffset + records.varint());
      const key = records.nullableBytes(records.varint());
      const value = records.nullableBytes(records.varint());
      const headerCount = Math.max(0, records.varint());
      if ((items += 1 + headerCount) > BATCH_LIMITS.recordsAndHeaders) throw new TooLarge();
      messages.push({
        offset,
        timestamp: String(attributes & LOG_APPEND_TIME ? maxTimestamp : timestamp),
        key,
        value,
        headers: readHeaders(records, headerCount),
        isControlRecord,
        leaderEpoch,
        batchContext,
      });
    }
    used.recordsAndHeaders += items;
    return messages;
  } catch (error) {
    // A library that fails to load is a fault of the installation, and the batch must not be skipped for it.
    if (String(codeOf(error)).includes('MODULE_NOT_FOUND')) throw error;
    // The batch is sound, and this process lacks its codec.
    if (error instanceof FatalError) throw error;
    // The attempt may have taken as much memory as a full batch, so this response gets no further one.
    used.bytes += BATCH_LIMITS.bytes;
    return [{ ...standIn, isControlRecord, batchContext, refused: refusal(error, firstOffset, lastOffset) }];
  }
}

async function decompress(codec: number, bytes: Buffer): Promise<Buffer> {
  if (codec === 0) return bytes;
  const decompressor = DECOMPRESSORS[codec];
  if (!decompressor) throw new Error(`codec ${codec} is unknown`);
  return decompressor(bytes, BATCH_LIMITS.bytes);
}

function readHeaders(reader: ByteReader, count: number): FetchedMessage['headers'] {
  const headers = Object.create(null) as FetchedMessage['headers'];
  for (let left = count; left > 0; left--) {
    const name = String(reader.nullableBytes(reader.varint()));
    const value = reader.nullableBytes(reader.varint());
    const earlier = headers[name];
    if (Array.isArray(earlier)) earlier.push(value);
    else headers[name] = earlier === undefined ? value : [earlier, value];
  }
  return headers;
}

function refusal(error: unknown, firstOffset: number, lastOffset: number): RefusedBatch {
  const batch = `the batch at offsets ${firstOffset} to ${lastOffset}`;
  if (!(error instanceof TooLarge))
    return { reason: 'undecodable', detail: `${batch} is corrupt: ${messageOf(error)}` };
  const { bytes, recordsAndHeaders } = BATCH_LIMITS;
  return {
    reason: 'too_large',
    detail: `${batch} decompresses to more than ${bytes / 2 ** 20} MiB, or holds more than ${recordsAndHeaders} records and headers`,
  };
}

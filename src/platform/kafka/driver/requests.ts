// The requests of Kafka's protocol that kafkajs lacks, or has only in an older version.
import type { ByteReader } from './byte-reader.js';

export interface TopicPartition {
  topic: string;
  partition: number;
}

export interface CommittedOffset {
  offset: number;
  metadata: string | null;
}

/**
 * How far a partition has been read. A partition's leader epoch goes up each time it gets a new leader, and every
 * record carries the epoch in which it was written. It tells a record from a later one that has reused its offset.
 */
export interface Position {
  /** The next offset to read. */
  offset: number;
  /** That of the last record that was read, or NO_EPOCH. */
  leaderEpoch: number;
}

export const NO_EPOCH = -1;

export interface ProtocolRequest<T> {
  apiName: string;
  apiKey: number;
  apiVersion: number;
  body: Buffer;
  read: (response: ByteReader, failOnErrorCode: (code: number) => void) => T;
}

export const LATEST = -1;
const CONSUMER = -1;

/**
 * OffsetFetch v7 with RequireStable. While a transaction that commits this offset is still being completed, the
 * broker answers UNSTABLE_OFFSET_COMMIT (88). Older versions answer with the previous offset instead.
 */
export function stableOffsetFetch(
  groupId: string,
  { topic, partition }: TopicPartition,
): ProtocolRequest<(CommittedOffset & Position) | undefined> {
  // This is a flexible version: lengths are varints that count from 1, and each structure ends with tagged fields.
  const [noTags, oneItem, requireStable] = [Buffer.of(0), Buffer.of(2), Buffer.of(1)];
  const body = [
    noTags,
    compactString(groupId),
    oneItem,
    compactString(topic),
    oneItem,
    int32(partition),
    noTags,
  ];
  return {
    apiName: 'OffsetFetch',
    apiKey: 9,
    apiVersion: 7,
    body: Buffer.concat([...body, requireStable, noTags]),
    read(response, failOnErrorCode) {
      let committed: (CommittedOffset & Position) | undefined;
      skipTags(response);
      // The throttle time.
      response.int32();
      for (let topics = response.unsignedVarint() - 1; topics > 0; topics--) {
        compactBytes(response);
        for (let partitions = response.unsignedVarint() - 1; partitions > 0; partitions--) {
          const [, offset, leaderEpoch, metadata] = [
            response.int32(),
            response.int64(),
            response.int32(),
            compactBytes(response),
          ];
          failOnErrorCode(response.int16());
          if (offset >= 0) committed = { offset, leaderEpoch, metadata: metadata?.toString() || null };
          skipTags(response);
        }
        skipTags(response);
      }
      failOnErrorCode(response.int16());
      return committed;
    },
  };
}

/** ListOffsets v4: the first record at or after `time`, or the end of the log for LATEST. What is absent is -1. */
export function listOffset(
  place: TopicPartition,
  time: number,
): ProtocolRequest<{ timestamp: number; offset: number; leaderEpoch: number }> {
  const [readUncommitted, timestamp] = [Buffer.of(0), Buffer.alloc(8)];
  timestamp.writeBigInt64BE(BigInt(time));
  return {
    apiName: 'ListOffsets',
    apiKey: 2,
    apiVersion: 4,
    body: Buffer.concat([int32(CONSUMER), readUncommitted, onePartition(place), int32(NO_EPOCH), timestamp]),
    read(response, failOnErrorCode) {
      skipToPartition(response);
      response.int32();
      failOnErrorCode(response.int16());
      return { timestamp: response.int64(), offset: response.int64(), leaderEpoch: response.int32() };
    },
  };
}

/** OffsetForLeaderEpoch v3: the offset at which the given leader epoch ended, or -1 if the broker cannot tell. */
export function endOfLeaderEpoch(place: TopicPartition, epoch: number): ProtocolRequest<number> {
  return {
    apiName: 'OffsetForLeaderEpoch',
    apiKey: 23,
    apiVersion: 3,
    body: Buffer.concat([int32(CONSUMER), onePartition(place), int32(NO_EPOCH), int32(epoch)]),
    read(response, failOnErrorCode) {
      skipToPartition(response);
      failOnErrorCode(response.int16());
      // The partition and the epoch.
      response.bytes(8);
      return response.int64();
    },
  };
}

/** Metadata v10: the random id that the cluster gave the topic when it was created. */
export function topicId(topic: string): ProtocolRequest<Buffer> {
  const [noTags, oneItem, noId, noExtras] = [Buffer.of(0), Buffer.of(2), Buffer.alloc(16), Buffer.alloc(3)];
  return {
    apiName: 'Metadata',
    apiKey: 3,
    apiVersion: 10,
    body: Buffer.concat([noTags, oneItem, noId, compactString(topic), noTags, noExtras, noTags]),
    read(response, failOnErrorCode) {
      skipTags(response);
      // The throttle time, and then each broker's id, host, port and rack.
      response.int32();
      for (let brokers = response.unsignedVarint() - 1; brokers > 0; brokers--) {
        response.int32();
        compactBytes(response);
        response.int32();
        compactBytes(response);
        skipTags(response);
      }
      // The cluster's id, the controller's id and the number of topics.
      compactBytes(response);
      response.int32();
      response.unsignedVarint();
      failOnErrorCode(response.int16());
      compactBytes(response);
      return response.bytes(16);
    },
  };
}

function skipTags(response: ByteReader): void {
  for (let left = response.unsignedVarint(); left > 0; left--) {
    response.unsignedVarint();
    response.bytes(response.unsignedVarint());
  }
}

function compactBytes(response: ByteReader): Buffer | null {
  return response.nullableBytes(response.unsignedVarint() - 1);
}

/** A list of one topic with a list of one partition, up to and including the partition's number. */
function onePartition({ topic, partition }: TopicPartition): Buffer {
  const name = Buffer.from(topic);
  return Buffer.concat([int32(1), int32(name.length).subarray(2), name, int32(1), int32(partition)]);
}

/** Skips the throttle time, the number of topics, the topic's name and the number of partitions. */
function skipToPartition(response: ByteReader): void {
  response.bytes(8);
  response.string();
  response.int32();
}

function int32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeInt32BE(value);
  return bytes;
}

/** Group ids and topic names are short enough for their length to fit a varint of two bytes. */
function compactString(text: string): Buffer {
  const length = Buffer.byteLength(text) + 1;
  return Buffer.concat([
    length < 128 ? Buffer.of(length) : Buffer.of(length | 128, length >> 7),
    Buffer.from(text),
  ]);
}

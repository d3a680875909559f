import type { IHeaders, KafkaMessage, Message } from 'kafkajs';

export type Header = [name: string, value: Buffer | null];

export interface InputRecord {
  topic: string;
  partition: number;
  offset: number;
  timestamp: number;
  key: Buffer | null;
  value: Buffer | null;
  headers: Header[];
  /** Set if this is not a real record, but stands for a whole batch that could not be read. */
  refused?: RefusedBatch;
}

export interface RefusedBatch {
  reason: 'too_large' | 'undecodable';
  /** It names the batch's offsets. */
  detail: string;
}

export interface OutputRecord {
  topic: string;
  key: Buffer | null;
  value: Buffer | null;
  headers: Header[];
  timestamp?: number;
  /** Only Publisher reads this. By default the key decides. */
  partition?: number;
}

/** The most bytes that a batch spends on the lengths, deltas and attributes of a record or a header. */
const RECORD_FRAMING = 36;
const HEADER_FRAMING = 10;
/** A batch's own header, which counts against the topic's limit. */
export const BATCH_FRAMING = 61;

/** An upper bound on the bytes that a record adds to a batch. */
export function sizeOf({ key, value, headers }: Pick<OutputRecord, 'key' | 'value' | 'headers'>): number {
  let size = RECORD_FRAMING + (key?.length ?? 0) + (value?.length ?? 0);
  for (const [name, bytes] of headers)
    size += HEADER_FRAMING + Buffer.byteLength(name) + (bytes?.length ?? 0);
  return size;
}

/** Estimates a buffered record's memory. The fixed overhead keeps a flood of tiny records bounded too. */
export function memoryOf(record: InputRecord | OutputRecord): number {
  return sizeOf(record) + 500;
}

/** The broker limits the size of a batch, and kafkajs turns each send into a single batch. */
export function splitBySize(records: readonly OutputRecord[], maxRecordBytes: number): OutputRecord[][] {
  const batches: OutputRecord[][] = [];
  let batch: OutputRecord[] = [];
  let size = 0;
  for (const record of records) {
    const recordSize = sizeOf(record);
    if (batches.length === 0 || size + recordSize > maxRecordBytes) {
      batches.push((batch = []));
      size = 0;
    }
    batch.push(record);
    size += recordSize;
  }
  return batches;
}

export function fromKafka(
  topic: string,
  partition: number,
  message: KafkaMessage & { refused?: RefusedBatch },
): InputRecord {
  const headers: Header[] = [];
  for (const [name, values] of Object.entries<unknown>(message.headers ?? {})) {
    // kafkajs keeps headers in a plain object, so one named `constructor` also yields the inherited function.
    for (const value of [values].flat())
      if (value === null || Buffer.isBuffer(value)) headers.push([name, value]);
  }
  const { key, value, refused } = message;
  return {
    topic,
    partition,
    offset: Number(message.offset),
    timestamp: Number(message.timestamp),
    key,
    value,
    headers,
    refused,
  };
}

export function toKafka({ key, value, headers, timestamp }: OutputRecord, partition?: number): Message {
  const byName = Object.create(null) as Record<string, (Buffer | null)[]>;
  for (const [name, bytes] of headers) (byName[name] ??= []).push(bytes);
  return { key, value, partition, headers: byName as IHeaders, timestamp: timestamp?.toString() };
}

export function headerText({ headers }: Pick<InputRecord, 'headers'>, name: string): string | undefined {
  return headers.findLast(([candidate]) => candidate === name)?.[1]?.toString();
}

export function textHeaders(values: Record<string, string | number>): Header[] {
  return Object.entries(values).map(([name, value]) => [name, Buffer.from(String(value))]);
}

/** JSON never starts with a zero byte, and the Confluent wire format always does. */
export function isFramed(bytes: Buffer): boolean {
  return bytes[0] === 0;
}

import { headerText, sizeOf, textHeaders, type InputRecord, type OutputRecord } from '../driver/records.js';

const PREFIX = 'afterthought.origin.';
const MAX_DETAIL_CHARS = 300;
const CLIPPED_KEY_BYTES = 128;

interface Origin {
  topic: string;
  partition: number;
  offset: number;
  timestamp: number;
}

export interface DeadLetterCause {
  reason: string;
  detail: string;
}

/** A record's original position. For a dead letter, that is the position in its origin headers. */
export function originOf(record: InputRecord): Origin {
  const topic = headerText(record, `${PREFIX}topic`);
  const [partition, offset, timestamp] = ['partition', 'offset', 'timestamp'].map((name) =>
    Number(headerText(record, PREFIX + name)),
  ) as [number, number, number];
  const named = topic !== undefined && [partition, offset, timestamp].every(Number.isSafeInteger);
  return named ? { topic, partition, offset, timestamp } : record;
}

export function isClipped(record: InputRecord): boolean {
  return headerText(record, 'afterthought.clipped') !== undefined;
}

/** Copies a record, adding its origin and the error as headers. If it is too large, it is cut and marked. */
export function deadLetter(
  record: InputRecord,
  cause: DeadLetterCause,
  topic: string,
  maxRecordBytes: number,
): OutputRecord {
  const origin = originOf(record);
  const ours = textHeaders({
    reason: cause.reason,
    detail: cause.detail.slice(0, MAX_DETAIL_CHARS),
    [`${PREFIX}topic`]: origin.topic,
    [`${PREFIX}partition`]: origin.partition,
    [`${PREFIX}offset`]: origin.offset,
    [`${PREFIX}timestamp`]: origin.timestamp,
  });
  // Keep a producer's own `reason` or `detail` header, but replace those from an earlier dead-lettering.
  const stale =
    origin === record ? [] : ours.map(([name]) => record.headers.findLast(([other]) => other === name));
  const theirs = record.headers.filter((header) => !stale.includes(header));
  const whole = {
    topic,
    key: record.key,
    value: record.value,
    headers: [...theirs, ...ours],
    // Retention counts from this time. An old event must not expire on arrival, and a redrive must not renew its text.
    timestamp: origin === record ? Date.now() : Math.min(record.timestamp, Date.now()),
  };
  if (!record.refused && sizeOf(whole) <= maxRecordBytes) return whole;

  const mark = textHeaders({ 'afterthought.clipped': 'true' });
  let clipped: OutputRecord = { ...whole, value: null, headers: [...whole.headers, ...mark] };
  if (sizeOf(clipped) > maxRecordBytes) {
    clipped = {
      ...clipped,
      key: record.key?.subarray(0, CLIPPED_KEY_BYTES) ?? null,
      headers: [...ours, ...mark],
    };
  }
  return {
    ...clipped,
    value: record.value?.subarray(0, Math.max(0, maxRecordBytes - sizeOf(clipped))) ?? null,
  };
}

import { isDeepStrictEqual } from 'node:util';
import { shortHash } from '../../../contract/ids.js';
import { isJsonObject, type Decoded, type JsonObject, type Unreadable } from '../../../contract/json.js';
import { sizeOf, type OutputRecord } from '../../../platform/kafka/driver/records.js';
import { idsOf } from '../shapes/span.js';
import { member, objectsIn } from '../values.js';

/** The spans of an OTLP batch, each with its resource. Undefined if it is not such a batch. */
export function spansIn(batch: unknown): JsonObject[] | undefined {
  const resources = isJsonObject(batch) ? member(batch, 'resourceSpans') : undefined;
  if (!Array.isArray(resources)) return undefined;
  return objectsIn(resources).flatMap((holder) =>
    objectsIn(member(holder, 'scopeSpans')).flatMap(({ spans }) =>
      objectsIn(spans).map((one) => ({ ...one, resource: holder.resource })),
    ),
  );
}

const MAX_SPANS = 50_000;
/** Each record repeats its span's resource, so the records can be far larger than the batch. */
const MAX_RECORD_BYTES = 64 * 1024 * 1024;

/** The records for the spans topic, or why the batch is refused. */
export function spanRecordsOf(topic: string, batch: Decoded): OutputRecord[] | Unreadable {
  if (batch.kind === 'unreadable') return batch;
  // JSON may leave out an empty list.
  const spans = spansIn(batch.value) ?? (isDeepStrictEqual(batch.value, {}) ? [] : undefined);
  if (!spans) return { kind: 'unreadable', detail: 'resourceSpans: is required' };
  const tooLarge = (what: string): Unreadable => ({
    kind: 'unreadable',
    detail: `holds more than ${what}`,
    tooLarge: true,
  });
  if (spans.length > MAX_SPANS) return tooLarge(`${MAX_SPANS} spans`);
  const records = [];
  let bytes = 0;
  for (const span of spans) {
    const record = spanRecordOf(topic, span);
    if ((bytes += sizeOf(record)) > MAX_RECORD_BYTES)
      return tooLarge(`${MAX_RECORD_BYTES} bytes of spans with their resources`);
    records.push(record);
  }
  return records;
}

/**
 * A span as a record of the spans topic, keyed by its trace. A span without a trace id is a trace of its own.
 * OTLP's JSON may write ids in either case, and its protobuf is read in lower case.
 */
export function spanRecordOf(topic: string, given: JsonObject): OutputRecord {
  const { traceId, spanId, parentId } = idsOf(given);
  const span = {
    ...given,
    traceId: traceId.toLowerCase(),
    spanId: spanId.toLowerCase(),
    parentSpanId: parentId.toLowerCase(),
  };
  const json = JSON.stringify(span);
  const isRoot = !traceId || /^0*$/.test(parentId);
  return {
    topic,
    key: Buffer.from(span.traceId.slice(0, 64) || shortHash([json])),
    value: Buffer.from(json),
    headers: isRoot ? [['root', Buffer.alloc(0)]] : [],
  };
}

import { shortHash } from '../../../contract/ids.js';
import { isJsonObject, type JsonObject } from '../../../contract/json.js';
import type { OutputRecord } from '../../../platform/kafka/driver/records.js';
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

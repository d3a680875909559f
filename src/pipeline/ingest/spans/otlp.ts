import { isJsonObject, type JsonObject } from '../../../contract/json.js';
import { byGroup } from '../../../platform/runtime/groups.js';
import { withoutRepeatedCalls } from '../evidence.js';
import { span } from '../shapes/span.js';
import { member, objectsIn } from '../values.js';
import { readTrace, type Outcome, type SkipReason } from './trace.js';

export interface Split {
  events: JsonObject[];
  skipped: SkipReason[];
}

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

/** Extracts the replies to users from an OTLP batch, or returns undefined if it is not such a batch. */
export function splitOtlp(batch: unknown): Split | undefined {
  const steps = spansIn(batch)?.map(span.stepOf);
  if (!steps) return undefined;
  const traces = [
    ...byGroup(
      steps.filter(({ traceId }) => traceId),
      ({ traceId }) => traceId,
    ),
    ...steps.filter(({ traceId }) => !traceId).map((step) => [step]),
  ];
  const outcomes = new Map(traces.flatMap((trace) => [...readTrace(trace, false)]));
  const inOrder = steps.map((step) => outcomes.get(step) as Outcome);
  return {
    events: inOrder.flatMap((outcome) =>
      'fields' in outcome ? [withoutRepeatedCalls({ ...outcome.fields, ...outcome.gained })] : [],
    ),
    skipped: inOrder.flatMap((outcome) => ('skipped' in outcome ? outcome.skipped : [])),
  };
}

import { readResult, type Published, type Result } from '../contract/result.js';
import { headerText, type InputRecord } from '../platform/kafka/driver/records.js';
import { retryUntilAvailable } from '../platform/runtime/runtime.js';
import type { Group } from '../topology.js';
import type { StageContext } from './context.js';
import type { Serializer } from './serializer.js';

/** A record of the results topic is a result, or someone else's, or a result of ours that cannot be read. */
type ResultRecord = { kind: 'result'; result: Result } | { kind: 'foreign' | 'unreadable'; detail: string };

export async function readResultRecord(
  record: InputRecord,
  serializer: Serializer,
  signal: AbortSignal,
): Promise<ResultRecord> {
  const decoded = record.refused
    ? { kind: 'unreadable' as const, detail: record.refused.detail }
    : await serializer.decode(record.value, signal);
  const read = decoded.kind === 'value' ? readResult(decoded.value) : decoded;
  if (read.kind === 'result') return read;
  // Every result has this header. Our batches are never too large, but a corrupt one may well be ours.
  const isOurs =
    headerText(record, 'type')?.startsWith('reflection_') ?? record.refused?.reason === 'undecodable';
  const { topic, partition, offset } = record;
  return {
    kind: isOurs ? 'unreadable' : 'foreign',
    detail: `${topic}[${partition}] at offset ${offset}: ${read.detail}`,
  };
}

/**
 * The results among `records`. A foreign record is counted, logged and skipped. A result that cannot be read is
 * never skipped: the stage waits, with the cause in health, until a setting or the registry is fixed.
 */
export async function decodeResults(
  role: Group,
  records: readonly InputRecord[],
  { serializer, runtime, metrics }: StageContext,
  signal: AbortSignal,
): Promise<Published<Result>[]> {
  const results: Published<Result>[] = [];
  for (const record of records) {
    let read = await readResultRecord(record, serializer, signal);
    if (read.kind === 'unreadable') {
      read = await retryUntilAvailable(`${role} results`, runtime, signal, async () => {
        const again = await readResultRecord(record, serializer, signal);
        if (again.kind === 'unreadable') throw new Error(`Cannot read the result in ${again.detail}`);
        return again;
      });
    }
    if (read.kind === 'result') results.push(Object.assign(read.result, { published_at: record.timestamp }));
    else {
      metrics.foreignRecords.inc({ role });
      runtime.log.error({ role }, `Skipping a record that is not a result, in ${read.detail}`);
    }
  }
  return results;
}

import { readResult, type Result } from '../contract/result.js';
import { isFramed, type InputRecord } from '../kafka/driver/records.js';
import { FatalError } from '../runtime/errors.js';
import type { StageContext } from './context.js';

/** Logs and skips records that are not results. Bad Avro or a newer schema version is fatal instead. */
export async function decodeResults(
  records: readonly InputRecord[],
  { serializer, settings, runtime }: StageContext,
  signal: AbortSignal,
): Promise<Result[]> {
  const results: Result[] = [];
  for (const { value, topic, partition, offset } of records) {
    if (value && isFramed(value) && !settings.SCHEMA_REGISTRY_URL) {
      throw new FatalError(`${topic} holds Avro results, and reading them needs SCHEMA_REGISTRY_URL`);
    }
    const decoded = await serializer.decode(value, signal);
    if (decoded.kind === 'unreadable' && value && isFramed(value)) {
      throw new FatalError(
        `Cannot read ${topic}[${partition}] at ${offset}: ${decoded.detail}. Check SCHEMA_REGISTRY_URL.`,
      );
    }
    const read = decoded.kind === 'value' ? readResult(decoded.value) : decoded;
    if (read.kind === 'result') results.push(read.result);
    else if (read.kind === 'newer')
      throw new FatalError(`Cannot read ${topic}: ${read.detail}. Upgrade this one.`);
    else
      runtime.log.error(
        { topic, partition, offset },
        `Skipping a record that is not a result: ${read.detail}`,
      );
  }
  return results;
}

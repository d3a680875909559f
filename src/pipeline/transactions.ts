import type { Cluster } from '../platform/kafka/driver/cluster.js';
import { deadLetter, type DeadLetterCause } from '../platform/kafka/exactly-once/dead-letter.js';
import type { HandledRecord, RecordHandler } from '../platform/kafka/exactly-once/partition-work.js';
import {
  commitStartingOffsets,
  type TransactionalOptions,
} from '../platform/kafka/exactly-once/transactional-consumer.js';
import { FatalError, messageOf } from '../platform/runtime/errors.js';
import type { Log } from '../platform/runtime/log.js';
import type { Settings } from '../platform/settings/settings.js';
import { transactionalId, type GroupSubscription } from '../topology.js';

/** The options that Split, Reflect and `redrive` all give to the exactly-once consumer. */
export function transactionalOptionsOf(
  settings: Settings,
  source: GroupSubscription,
): Omit<TransactionalOptions, 'handle' | 'prepareOutputs' | 'concurrency'> {
  return {
    ...source,
    transactionalId: (partition) => transactionalId(source, partition),
    commitIntervalMs: settings.COMMIT_INTERVAL_MS,
    sessionTimeoutMs: settings.KAFKA_SESSION_TIMEOUT_MS,
    drainTimeoutMs: settings.DRAIN_TIMEOUT_MS,
  };
}

/** Gives a group that has never committed the offsets that START_FROM asks for. */
export async function applyStartFrom(
  cluster: Cluster,
  { START_FROM }: Settings,
  source: GroupSubscription,
): Promise<void> {
  if (START_FROM !== 'earliest')
    await commitStartingOffsets(cluster, source, transactionalId(source, 'start'), START_FROM);
}

/**
 * Makes sure that no record can stop a consumer. A batch that could not be read becomes a dead letter, and so
 * does a record for which `handle` throws. Outages never get here, because `handle` retries through them.
 */
export function withDeadLetters(
  handle: RecordHandler,
  { topic, log, onDeadLetter }: { topic: string; log: Log; onDeadLetter?: (reason: string) => void },
): RecordHandler {
  return async (record, context) => {
    const refuse = (cause: DeadLetterCause): HandledRecord => {
      onDeadLetter?.(cause.reason);
      return {
        outputs: [deadLetter(record, cause, topic, context.maxRecordBytes.get(topic) ?? 0)],
        costly: false,
      };
    };
    if (record.refused) return refuse(record.refused);
    try {
      return await handle(record, context);
    } catch (error) {
      if (context.signal.aborted || error instanceof FatalError) throw error;
      // The message may quote the conversation, so the log gets only the kind of error and where it was thrown.
      const { name = 'Error', stack = '' } = error instanceof Error ? error : {};
      const frames = stack.split('\n').filter((line) => line.startsWith('    at '));
      const where = { topic: record.topic, partition: record.partition, offset: record.offset, frames };
      log.error(where, `A ${name} was thrown while handling a record, which becomes a dead letter`);
      return refuse({ reason: 'internal_error', detail: `${name}: ${messageOf(error)}` });
    }
  };
}

import type { Feedback } from '../../contract/feedback.js';
import type { Published } from '../../contract/result.js';
import { Publisher } from '../../platform/kafka/driver/publisher.js';
import type { InputRecord } from '../../platform/kafka/driver/records.js';
import { deadLetter, type DeadLetterCause } from '../../platform/kafka/exactly-once/dead-letter.js';
import { BatchConsumer } from '../../platform/kafka/group/batch-consumer.js';
import {
  finishesWithin,
  retryUntilAvailable,
  supervise,
  type Runtime,
  type Stoppable,
} from '../../platform/runtime/runtime.js';
import { topicName } from '../../topology.js';
import type { StageContext } from '../context.js';
import { storeFeedback } from '../feedback/store-feedback.js';
import { readFeedback } from '../ingest/feedback.js';
import { describeUnusable, requireTopic } from '../topics.js';
import type { Erasing } from './erasing.js';
import { intoStore, type Destination } from './into-store.js';

/** Copies the feedback topic into the store. A record that is not valid feedback becomes a dead letter. */
export function recordFeedback(context: StageContext, destination: Destination, erasing: Erasing): Stoppable {
  const { settings, cluster, runtime, serializer, metrics } = context;
  const options = intoStore(context, 'feedback', destination);
  const deadLetters = topicName(settings, 'deadLetters');
  const publisher = new Publisher(cluster.connection);
  // A cluster that was set up for an earlier release lacks this topic and its ACLs. That must stop nothing else.
  const withNotices: Runtime = {
    ...runtime,
    health: runtime.health.asNotices((cause) => describeUnusable(settings, 'feedback', cause)),
  };

  async function read(record: InputRecord, signal: AbortSignal): Promise<Feedback | DeadLetterCause> {
    if (record.refused) return record.refused;
    const decoded = await serializer.decode(record.value, signal);
    if (decoded.kind === 'unreadable')
      return { reason: decoded.tooLarge ? 'too_large' : 'undecodable', detail: decoded.detail };
    const given = readFeedback(decoded.value, { time: record.timestamp });
    return given.kind === 'feedback' ? given.feedback : { reason: 'invalid_feedback', detail: given.detail };
  }

  async function sendDeadLetters(refused: [InputRecord, DeadLetterCause][]): Promise<void> {
    await requireTopic(cluster, settings, 'deadLetters');
    const limit = await cluster.maxRecordBytes(deadLetters);
    const letters = refused.map(([record, cause]) => deadLetter(record, cause, deadLetters, limit));
    await publisher.send(deadLetters, letters, limit);
  }

  let consumer: BatchConsumer | undefined;
  const starting = supervise(runtime, context.signal, async () => {
    const handled = await retryUntilAvailable('feedback', withNotices, context.signal, async () => {
      await requireTopic(cluster, settings, 'feedback');
      return cluster.committed(options.groupId, options.topic);
    });
    context.signal.throwIfAborted();

    async function deliver(records: InputRecord[], signal: AbortSignal): Promise<void> {
      const valid: Published<Feedback>[] = [];
      const refused: [InputRecord, DeadLetterCause][] = [];
      for (const record of records) {
        const outcome = await read(record, signal);
        if ('kind' in outcome) valid.push({ ...outcome, published_at: record.timestamp });
        // A rebuild reads the topic again, and the records that the last store had seen have their dead letters.
        else if (record.offset >= (handled.get(record.partition)?.offset ?? 0))
          refused.push([record, outcome]);
      }
      await erasing.applied();
      await retryUntilAvailable('record feedback', runtime, signal, async () => {
        await storeFeedback(destination.store, settings, valid);
        if (refused.length > 0) await sendDeadLetters(refused);
      });
      for (const { kind } of valid) metrics.feedback.inc({ kind });
      if (refused.length > 0) metrics.feedback.inc({ kind: 'dead_letter' }, refused.length);
    }
    consumer = new BatchConsumer(cluster, { ...options, deliver }, withNotices);
  });

  return {
    async stop() {
      await finishesWithin(1000, starting);
      await consumer?.stop();
      await publisher.close();
    },
  };
}

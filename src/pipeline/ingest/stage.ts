import { sizeOf, type OutputRecord } from '../../platform/kafka/driver/records.js';
import { deadLetter } from '../../platform/kafka/exactly-once/dead-letter.js';
import type { RecordHandler } from '../../platform/kafka/exactly-once/partition-work.js';
import { consumeTransactionally } from '../../platform/kafka/exactly-once/transactional-consumer.js';
import { retryUntilAvailable, type Stoppable } from '../../platform/runtime/runtime.js';
import { isInUse, subscriptionOf, topicNames } from '../../topology.js';
import type { StageContext } from '../context.js';
import { requireInput, requireTopic } from '../topics.js';
import { applyStartFrom, transactionalOptionsOf, withDeadLetters } from '../transactions.js';
import { decodeOtlp } from './spans/otlp-protobuf.js';
import { splitOtlp } from './spans/otlp.js';

const PROTOBUF_TAG = 0x0a;

/** The Split stage turns OTLP batches into single interactions, because Reflect expects one per record. */
export async function startSplit({
  settings,
  cluster,
  runtime,
  serializer,
  metrics,
  signal,
}: StageContext): Promise<Stoppable> {
  if (!isInUse(settings, 'split')) return { stop: () => Promise.resolve() };
  const { interactions, deadLetters } = topicNames(settings);
  const source = subscriptionOf(settings, 'split');
  const { topic } = source;
  const partitionCount = await retryUntilAvailable('split topics', runtime, signal, async () => {
    if ((await cluster.partitionCount(topic)) === 0)
      throw new Error(`Topic ${topic}, which TOPIC_OTLP names, does not exist.`);
    const partitions = await requireInput(cluster, settings);
    await requireTopic(cluster, settings, 'deadLetters', partitions);
    await applyStartFrom(cluster, settings, source);
    return partitions;
  });

  const handle: RecordHandler = async (record, { signal: aborted, maxRecordBytes }) => {
    const toDeadLetter = (reason: string, detail: string, about = record): OutputRecord =>
      deadLetter(about, { reason, detail }, deadLetters, maxRecordBytes.get(deadLetters) ?? 0);
    let decoded = await serializer.decode(record.value, aborted, Infinity);
    // A protobuf batch starts with its first field's tag, which is also a line break, so JSON is tried first.
    if (decoded.kind === 'unreadable' && record.value && (record.value[0] ?? PROTOBUF_TAG) === PROTOBUF_TAG)
      decoded = decodeOtlp(record.value);
    const split = decoded.kind === 'value' ? splitOtlp(decoded.value) : undefined;
    if (!split) {
      const detail = `${decoded.kind === 'value' ? 'resourceSpans: is required' : decoded.detail}. The collector's encoding must be otlp_proto or otlp_json.`;
      return {
        outputs: [toDeadLetter(decoded.kind === 'value' ? 'invalid' : 'undecodable', detail)],
        costly: false,
      };
    }
    metrics.spans.inc({ outcome: 'interaction' }, split.events.length);
    for (const outcome of split.skipped) metrics.spans.inc({ outcome });
    const outputs = split.events.map((event) => {
      const key = typeof event.event_id === 'string' ? Buffer.from(event.event_id) : null;
      const output = { topic: interactions, key, value: Buffer.from(JSON.stringify(event)), headers: [] };
      const fits = sizeOf(output) <= (maxRecordBytes.get(interactions) ?? 0);
      return fits
        ? output
        : toDeadLetter('too_large', `a span is too large for ${interactions}`, {
            ...record,
            key,
            value: output.value,
          });
    });
    return { outputs, costly: false };
  };

  return consumeTransactionally(
    cluster,
    {
      ...transactionalOptionsOf(settings, source),
      handle: withDeadLetters(handle, { topic: deadLetters, log: runtime.log }),
      // The interactions topic belongs to the producers, so partitions are never added to it.
      outputPartition: (partition) => partition % partitionCount,
      prepareOutputs: async () =>
        new Map([
          [interactions, await cluster.maxRecordBytes(interactions)],
          [deadLetters, await cluster.maxRecordBytes(deadLetters)],
        ]),
      concurrency: 1,
    },
    runtime,
  );
}

import { splitOtlp } from '../events/shapes/otlp.js';
import { deadLetter } from '../kafka/dead-letter.js';
import type { Settle } from '../kafka/partition-work.js';
import { sizeOf, type OutputRecord } from '../kafka/records.js';
import { consumeTransactionally, placeNewGroup } from '../kafka/transactional-consumer.js';
import { outlast } from '../runtime/runtime.js';
import { groupId, topicNames } from '../settings/names.js';
import type { StartRole } from './role.js';
import { requireInput, requireTopic } from './topics.js';

/** OTLP batches in, single interactions out, so that Reflect can keep one interaction to a record. */
export const startSplit: StartRole = async ({ settings, cluster, runtime, wire, meter, signal }) => {
  const { TOPIC_OTLP: topic, START_FROM } = settings;
  if (!topic) return { stop: () => Promise.resolve() };
  const { interactions, deadLetters } = topicNames(settings);
  const group = groupId(settings, 'split');
  const width = await outlast('split topics', runtime, signal, async () => {
    if ((await cluster.partitionCount(topic)) === 0)
      throw new Error(`Topic ${topic}, which TOPIC_OTLP names, does not exist.`);
    const partitions = await requireInput(cluster, settings);
    await requireTopic(cluster, settings, 'deadLetters', partitions);
    if (START_FROM !== 'earliest') await placeNewGroup(cluster, group, topic, START_FROM);
    return partitions;
  });

  const settle: Settle = async (record, { signal: abandoned, maxRecordBytes }) => {
    const letter = (reason: string, detail: string, about = record): OutputRecord =>
      deadLetter(about, { reason, detail }, deadLetters, maxRecordBytes.get(deadLetters) ?? 0);
    const decoded = await wire.decode(record.value, abandoned, Infinity);
    const split = decoded.kind === 'value' ? splitOtlp(decoded.value) : undefined;
    if (!split) {
      const detail = `${decoded.kind === 'value' ? 'resourceSpans: is required' : decoded.detail}. The collector's encoding must be otlp_json.`;
      return {
        outputs: [letter(decoded.kind === 'value' ? 'invalid' : 'undecodable', detail)],
        costly: false,
      };
    }
    meter.spans.inc({ outcome: 'interaction' }, split.events.length);
    for (const outcome of split.passedOver) meter.spans.inc({ outcome });
    const outputs = split.events.map((event) => {
      const key = typeof event.event_id === 'string' ? Buffer.from(event.event_id) : null;
      const output = { topic: interactions, key, value: Buffer.from(JSON.stringify(event)), headers: [] };
      const fits = sizeOf(output) <= (maxRecordBytes.get(interactions) ?? 0);
      return fits
        ? output
        : letter('too_large', `a span is too large for ${interactions}`, {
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
      groupId: group,
      topic,
      settle,
      // The input is the producers' topic, and is never widened.
      outputPartition: (partition) => partition % width,
      prepareOutputs: async () =>
        new Map([
          [interactions, await cluster.maxRecordBytes(interactions)],
          [deadLetters, await cluster.maxRecordBytes(deadLetters)],
        ]),
      concurrency: 1,
      commitIntervalMs: settings.COMMIT_INTERVAL_MS,
      sessionTimeoutMs: settings.KAFKA_SESSION_TIMEOUT_MS,
      drainTimeoutMs: settings.DRAIN_TIMEOUT_MS,
    },
    runtime,
  );
};

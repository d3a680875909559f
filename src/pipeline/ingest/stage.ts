import { setTimeout as sleep } from 'node:timers/promises';
import { isJsonObject, parseJson } from '../../contract/json.js';
import { sizeOf, type InputRecord, type OutputRecord } from '../../platform/kafka/driver/records.js';
import { resumeOffset } from '../../platform/kafka/exactly-once/checkpoint.js';
import { deadLetter } from '../../platform/kafka/exactly-once/dead-letter.js';
import type { OpenHandler, RecordHandler } from '../../platform/kafka/exactly-once/partition-work.js';
import { consumeTransactionally } from '../../platform/kafka/exactly-once/transactional-consumer.js';
import { messageOf } from '../../platform/runtime/errors.js';
import {
  finishesWithin,
  retryUntilAvailable,
  supervise,
  type Stoppable,
} from '../../platform/runtime/runtime.js';
import { isInUse, subscriptionOf, topicNames } from '../../topology.js';
import type { StageContext } from '../context.js';
import { TopicWriter } from '../topic-writer.js';
import { describeUnusable, requireInput, requireTopic } from '../topics.js';
import { applyStartFrom, transactionalOptionsOf, withDeadLetters } from '../transactions.js';
import { rowsOfTrace } from './files/interactions.js';
import { inputOptionsOf, inputRecordOf } from './normalise.js';
import { span } from './shapes/span.js';
import { MAX_HELD_BYTES, OpenTraces } from './spans/open-traces.js';
import { decodeOtlp } from './spans/otlp-protobuf.js';
import { spanRecordsOf } from './spans/otlp.js';

const PROTOBUF_TAG = 0x0a;
const BATCHES_AT_ONCE = 4;
const CHECK_MS = 1000;

/** The Split stage turns spans into interactions. It holds each trace until it is whole, and Reflect then gets its replies. */
export function startSplit(context: StageContext): Promise<Stoppable> {
  const { settings, cluster, runtime, signal } = context;
  const spans = new TopicWriter(cluster, settings, 'spans');
  const consumers: Stoppable[] = [];
  const start = (open: (context: StageContext, spans: TopicWriter) => Promise<Stoppable>): Promise<void> =>
    supervise(runtime, signal, async () => void consumers.push(await open(context, spans)));
  const starting = Promise.all([start(joinTraces), isInUse(settings, 'split') && start(forwardBatches)]);
  return Promise.resolve({
    async stop() {
      await finishesWithin(CHECK_MS, starting);
      await Promise.all(consumers.map((consumer) => consumer.stop()));
      await finishesWithin(CHECK_MS, spans.close());
    },
  });
}

/** Copies the spans of a collector's batches to the spans topic. One that is copied twice counts once. */
async function forwardBatches(context: StageContext, spans: TopicWriter): Promise<Stoppable> {
  const { settings, cluster, runtime, serializer, signal } = context;
  const { deadLetters } = topicNames(settings);
  const source = subscriptionOf(settings, 'split');
  const { limit, partitions } = await retryUntilAvailable('split topics', runtime, signal, async () => {
    if ((await cluster.partitionCount(source.topic)) === 0)
      throw new Error(`Topic ${source.topic}, which TOPIC_OTLP names, does not exist.`);
    await applyStartFrom(cluster, settings, source);
    return { partitions: await requireOutputs(context), limit: await spans.maxRecordBytes() };
  });

  const handle: RecordHandler = async (record, { signal: aborted, maxRecordBytes }) => {
    const toDeadLetter = (reason: string, detail: string, about = record): OutputRecord =>
      deadLetter(about, { reason, detail }, deadLetters, maxRecordBytes.get(deadLetters) ?? 0);
    let decoded = await serializer.decode(record.value, aborted, Infinity);
    // A protobuf batch starts with its first field's tag, which is also a line break, so JSON is tried first.
    if (decoded.kind === 'unreadable' && record.value && (record.value[0] ?? PROTOBUF_TAG) === PROTOBUF_TAG)
      decoded = decodeOtlp(record.value);
    const records = spanRecordsOf(spans.topic, decoded);
    if (!Array.isArray(records)) {
      const reason = records.tooLarge ? 'too_large' : decoded.kind === 'value' ? 'invalid' : 'undecodable';
      const advice = records.tooLarge
        ? 'Send smaller batches.'
        : "The collector's encoding must be otlp_proto or otlp_json.";
      return { outputs: [toDeadLetter(reason, `${records.detail}. ${advice}`)], costly: false };
    }
    await retryUntilAvailable('split', runtime, aborted, () =>
      spans.write(
        records.filter((one) => sizeOf(one) <= limit),
        aborted,
      ),
    );
    const outputs = records
      .filter((one) => sizeOf(one) > limit)
      .map(({ key, value }) =>
        toDeadLetter('too_large', `a span is too large for ${spans.topic}`, { ...record, key, value }),
      );
    return { outputs, costly: false };
  };

  return consumeTransactionally(
    cluster,
    {
      ...transactionalOptionsOf(settings, source),
      handle: withDeadLetters(handle, { topic: deadLetters, log: runtime.log }),
      outputPartition: (partition) => partition % partitions,
      prepareOutputs: async () => new Map([[deadLetters, await cluster.maxRecordBytes(deadLetters)]]),
      concurrency: BATCHES_AT_ONCE,
    },
    runtime,
  );
}

async function joinTraces(context: StageContext, spans: TopicWriter): Promise<Stoppable> {
  const { settings, cluster, runtime, metrics, signal } = context;
  const { interactions, deadLetters } = topicNames(settings);
  const source = subscriptionOf(settings, 'traces');
  // A cluster that was set up for an earlier release lacks this topic and its ACLs. That must stop nothing else.
  const health = runtime.health.asNotices((cause) => describeUnusable(settings, 'spans', cause));
  const partitions = await retryUntilAvailable('spans', { ...runtime, health }, signal, async () => {
    // The first span creates the topic. Until then, there is no need for a consumer.
    while (settings.CREATE_TOPICS && (await cluster.partitionCount(source.topic)) === 0)
      await sleep(CHECK_MS, undefined, { signal });
    await spans.maxRecordBytes();
    return requireOutputs(context);
  });
  signal.throwIfAborted();
  const held = { bytes: 0, traces: 0, limit: MAX_HELD_BYTES };
  const inputOptions = inputOptionsOf(settings);

  /** A trace's replies, as a file of its spans would give them. */
  function outputsOf(
    trace: Buffer[],
    closedBy: InputRecord,
    limits: ReadonlyMap<string, number>,
  ): OutputRecord[] {
    const refuse = (reason: string, detail: string, value: Buffer | null): OutputRecord =>
      deadLetter(
        { ...closedBy, key: null, headers: [], value },
        { reason, detail },
        deadLetters,
        limits.get(deadLetters) ?? 0,
      );
    try {
      const steps = trace.flatMap((bytes, line) => {
        const parsed = parseJson(bytes.toString());
        const raw = parsed.kind === 'value' ? parsed.value : undefined;
        return isJsonObject(raw)
          ? {
              line,
              place: `${closedBy.topic}/${closedBy.partition}/${closedBy.offset}/${line}`,
              raw,
              step: span.stepOf(raw),
            }
          : [];
      });
      return rowsOfTrace(steps, { ...inputOptions, time: closedBy.timestamp }).flatMap((row) => {
        metrics.spans.inc({
          outcome:
            row.kind === 'passed_over' ? row.reason : row.kind === 'bad' ? 'no_conversation' : row.kind,
        });
        // A call without its content is only counted, since content capture may be off on purpose.
        if (row.kind === 'bad' && row.isReply) return refuse('invalid', row.detail, trace[row.line] ?? null);
        if (row.kind !== 'interaction') return [];
        const output = inputRecordOf(interactions, row.interaction);
        return sizeOf(output) <= (limits.get(interactions) ?? 0)
          ? output
          : refuse('too_large', `a reply is too large for ${interactions}`, output.value);
      });
    } catch (error) {
      // One trace that cannot be read must not take those that close with it.
      return trace.map((value) => refuse('internal_error', messageOf(error), value));
    }
  }

  const open: OpenHandler = (partition, checkpoint, discarded) => {
    const traces = new OpenTraces(settings.TRACE_IDLE_SECONDS * 1000, held, {
      ...checkpoint,
      next: resumeOffset(checkpoint),
    });
    let lastRead = Date.now();
    // Only a record moves a partition's time. So when no span comes, an empty record is written to close what is due.
    const timer = setInterval(() => {
      metrics.openTraces.set(held.traces);
      const [quiet, { due }] = [Date.now() - lastRead, traces];
      if (quiet < CHECK_MS || due > Math.max(Date.now(), traces.now + quiet)) return;
      lastRead = Date.now();
      const tick = {
        topic: spans.topic,
        partition,
        key: null,
        value: null,
        headers: [],
        timestamp: Math.max(Date.now(), due),
      };
      spans.write([tick], AbortSignal.timeout(CHECK_MS)).catch(() => undefined);
    }, CHECK_MS / 2);
    discarded.addEventListener('abort', () => {
      clearInterval(timer);
      traces.discard();
      metrics.openTraces.set(held.traces);
    });
    return {
      replayFrom: traces.replayFrom.offset,
      replay: (record) => traces.replay(record),
      handle(record, { maxRecordBytes }) {
        lastRead = Date.now();
        const taken = traces.take(record);
        if (taken.isLate) metrics.spans.inc({ outcome: 'late' });
        const outputs = taken.traces.flatMap((trace) => outputsOf(trace, record, maxRecordBytes));
        if (record.refused)
          outputs.push(deadLetter(record, record.refused, deadLetters, maxRecordBytes.get(deadLetters) ?? 0));
        return Promise.resolve({ outputs, costly: false, state: traces.state });
      },
    };
  };

  return consumeTransactionally(
    cluster,
    {
      ...transactionalOptionsOf(settings, source),
      handle: { open },
      // The interactions topic belongs to the producers, so partitions are never added to it.
      outputPartition: (partition) => partition % partitions,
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

/** Returns the number of the input's partitions. */
async function requireOutputs({ cluster, settings }: StageContext): Promise<number> {
  const partitions = await requireInput(cluster, settings);
  await requireTopic(cluster, settings, 'deadLetters', partitions);
  return partitions;
}

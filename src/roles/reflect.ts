import type { Judge } from '../judges/judge.js';
import {
  consumeTransactionally,
  placeNewGroup,
  type TransactionalOptions,
} from '../kafka/transactional-consumer.js';
import type { ReflectionPolicy } from '../reflection/reflect.js';
import type { Meter } from '../runtime/meter.js';
import { outlast, type Stoppable } from '../runtime/runtime.js';
import { groupId, topicNames } from '../settings/names.js';
import { readingOf, type RoleContext } from './role.js';
import { settleInteractions, type Outcome } from './settle.js';
import { requireInput, requireTopic } from './topics.js';

const OUTPUTS = ['reflections', 'deadLetters'] as const;

/** Interactions in; results and dead letters out. */
export async function startReflect(context: RoleContext): Promise<Stoppable> {
  const { settings, cluster, runtime, signal, meter } = context;
  const source = { groupId: groupId(settings, 'reflect'), topic: topicNames(settings).interactions };
  await outlast('reflect topics', runtime, signal, async () => {
    const partitions = await requireInput(cluster, settings);
    if (settings.CREATE_TOPICS)
      for (const output of OUTPUTS) await requireTopic(cluster, settings, output, partitions);
    if (settings.START_FROM !== 'earliest')
      await placeNewGroup(cluster, source.groupId, source.topic, settings.START_FROM);
  });
  const { policy } = context.judging;
  const judge: Judge = {
    ...policy.judge,
    judge(exchange, aborted) {
      meter.inFlight.inc();
      return policy.judge.judge(exchange, aborted).finally(() => meter.inFlight.dec());
    },
  };
  return reflectFrom(source, context, { ...policy, judge }, (outcome) => measure(meter, outcome));
}

function measure(meter: Meter, { kind, reason, result }: Outcome): void {
  meter.settled.inc({ outcome: kind, reason: reason ?? '' });
  if (result?.judge_latency_ms != null) meter.judgeLatency.observe(result.judge_latency_ms / 1000);
  if (result?.input_tokens) meter.tokens.inc({ direction: 'input' }, result.input_tokens);
  if (result?.output_tokens) meter.tokens.inc({ direction: 'output' }, result.output_tokens);
}

export async function reflectFrom(
  source: Pick<TransactionalOptions, 'groupId' | 'topic' | 'stopAt'>,
  { settings, cluster, runtime, wire, signal }: Omit<RoleContext, 'store' | 'meter' | 'judging'>,
  policy: ReflectionPolicy,
  onSettled: (outcome: Outcome) => void,
): Promise<Stoppable> {
  const topics = topicNames(settings);
  const encode = await wire.encoderFor(topics.reflections, 'reflection', signal);

  async function prepareOutputs(partition: number): Promise<Map<string, number>> {
    const width = Math.max(partition + 1, await cluster.partitionCount(source.topic));
    const maxRecordBytes = new Map<string, number>();
    for (const output of OUTPUTS) {
      if ((await cluster.partitionCount(topics[output])) <= partition)
        await requireTopic(cluster, settings, output, width);
      maxRecordBytes.set(topics[output], await cluster.maxRecordBytes(topics[output]));
    }
    return maxRecordBytes;
  }

  return consumeTransactionally(
    cluster,
    {
      ...source,
      settle: settleInteractions({
        policy,
        wire,
        encode,
        topics,
        onSettled,
        reading: readingOf(settings),
      }),
      prepareOutputs,
      concurrency: settings.JUDGE_CONCURRENCY,
      commitIntervalMs: settings.COMMIT_INTERVAL_MS,
      sessionTimeoutMs: settings.KAFKA_SESSION_TIMEOUT_MS,
      drainTimeoutMs: settings.DRAIN_TIMEOUT_MS,
    },
    runtime,
  );
}

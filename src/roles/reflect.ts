import {
  consumeTransactionally,
  placeNewGroup,
  type TransactionalOptions,
} from '../kafka/transactional-consumer.js';
import type { ReflectionPolicy } from '../reflection/reflect.js';
import { outlast, type Stoppable } from '../runtime/runtime.js';
import { groupId, topicNames } from '../settings/names.js';
import type { RoleContext } from './role.js';
import { settleInteractions } from './settle.js';
import { requireInput, requireTopic } from './topics.js';

const OUTPUTS = ['reflections', 'deadLetters'] as const;

/** Interactions in; results and dead letters out. */
export async function startReflect(context: RoleContext, policy: ReflectionPolicy): Promise<Stoppable> {
  const { settings, cluster, runtime, signal } = context;
  const source = { groupId: groupId(settings, 'reflect'), topic: topicNames(settings).interactions };
  await outlast('reflect topics', runtime, signal, async () => {
    const partitions = await requireInput(cluster, settings);
    if (settings.CREATE_TOPICS)
      for (const output of OUTPUTS) await requireTopic(cluster, settings, output, partitions);
    if (settings.START_FROM !== 'earliest')
      await placeNewGroup(cluster, source.groupId, source.topic, settings.START_FROM);
  });
  return reflectFrom(source, context, policy);
}

export async function reflectFrom(
  source: Pick<TransactionalOptions, 'groupId' | 'topic' | 'stopAt'>,
  { settings, cluster, runtime, wire, signal }: Omit<RoleContext, 'store'>,
  policy: ReflectionPolicy,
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
      settle: settleInteractions({ policy, wire, encode, topics, defaultUserId: settings.DEFAULT_USER_ID }),
      prepareOutputs,
      concurrency: settings.JUDGE_CONCURRENCY,
      commitIntervalMs: settings.COMMIT_INTERVAL_MS,
      sessionTimeoutMs: settings.KAFKA_SESSION_TIMEOUT_MS,
      drainTimeoutMs: settings.DRAIN_TIMEOUT_MS,
    },
    runtime,
  );
}

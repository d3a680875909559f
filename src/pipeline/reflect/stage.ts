import type { Judge } from '../../judges/judge.js';
import {
  consumeTransactionally,
  type TransactionalOptions,
} from '../../platform/kafka/exactly-once/transactional-consumer.js';
import { redact, type PersonalKind } from '../../platform/masking/redact.js';
import type { Health } from '../../platform/runtime/health.js';
import type { Metrics } from '../../platform/runtime/metrics.js';
import { retryUntilAvailable, type Stoppable } from '../../platform/runtime/runtime.js';
import { subscriptionOf, topicNames } from '../../topology.js';
import type { StageContext } from '../context.js';
import type { LeftOut } from '../ingest/dimensions.js';
import { inputOptionsOf } from '../ingest/normalise.js';
import { requireInput, requireTopic, signingKeyOf } from '../topics.js';
import { applyStartFrom, transactionalOptionsOf, withDeadLetters } from '../transactions.js';
import { followForgottenUsers } from './forgotten-users.js';
import { interactionHandler, type HandlerOptions, type Outcome } from './record-handler.js';
import type { ReflectionPolicy } from './reflect.js';

const OUTPUTS = ['reflections', 'deadLetters'] as const;

/** The Reflect stage consumes interactions, and produces results and dead letters. */
export async function startReflect(context: StageContext, policy: ReflectionPolicy): Promise<Stoppable> {
  const { settings, cluster, runtime, signal, metrics } = context;
  const source = subscriptionOf(settings, 'reflect');
  await retryUntilAvailable('reflect topics', runtime, signal, async () => {
    const partitions = await requireInput(cluster, settings);
    if (settings.CREATE_TOPICS)
      for (const output of OUTPUTS) await requireTopic(cluster, settings, output, partitions);
    await applyStartFrom(cluster, settings, source);
  });
  const judge: Judge = {
    ...policy.judge,
    judge(exchange, aborted) {
      metrics.inFlight.inc();
      return policy.judge.judge(exchange, aborted).finally(() => metrics.inFlight.dec());
    },
  };
  const onLeftOut = leftOutReporter(runtime.health, metrics, policy.redact);
  return reflectFrom(
    source,
    context,
    { ...policy, judge },
    { onHandled: (outcome) => measure(metrics, outcome), onLeftOut },
  );
}

function measure(metrics: Metrics, { kind, reason, result }: Outcome): void {
  metrics.records.inc({ outcome: kind, reason: reason ?? '' });
  if (result?.judge_latency_ms != null) metrics.judgeLatency.observe(result.judge_latency_ms / 1000);
}

export async function reflectFrom(
  source: Pick<TransactionalOptions, 'groupId' | 'topic' | 'stopAt'>,
  context: Omit<StageContext, 'store' | 'metrics'>,
  policy: ReflectionPolicy,
  hooks: Pick<HandlerOptions, 'onHandled' | 'onLeftOut' | 'only'>,
): Promise<Stoppable> {
  const { settings, cluster, runtime, serializer, signal } = context;
  const topics = topicNames(settings);
  const encode = await serializer.encoderFor(topics.reflections, 'reflection', signal);

  async function prepareOutputs(partition: number): Promise<Map<string, number>> {
    const partitionCount = Math.max(partition + 1, await cluster.partitionCount(source.topic));
    const maxRecordBytes = new Map<string, number>();
    for (const output of OUTPUTS) {
      if ((await cluster.partitionCount(topics[output])) <= partition)
        await requireTopic(cluster, settings, output, partitionCount);
      maxRecordBytes.set(topics[output], await cluster.maxRecordBytes(topics[output]));
    }
    return maxRecordBytes;
  }

  const inputOptions = { ...inputOptionsOf(settings), signingKey: await signingKeyOf(context) };
  const forgotten = await followForgottenUsers(context);
  const consumer = consumeTransactionally(
    cluster,
    {
      ...transactionalOptionsOf(settings, source),
      stopAt: source.stopAt,
      handle: withDeadLetters(
        interactionHandler({
          policy,
          serializer,
          encode,
          topics,
          ...hooks,
          forgotten,
          inputOptions,
        }),
        {
          topic: topics.deadLetters,
          log: runtime.log,
          onDeadLetter: (reason) => hooks.onHandled({ kind: 'dead_letter', reason }),
        },
      ),
      prepareOutputs,
      concurrency: settings.JUDGE_CONCURRENCY,
    },
    runtime,
  );
  return { stop: () => consumer.stop().finally(() => forgotten.stop()) };
}

const NOTICE_MS = 3_600_000;

/**
 * Builds a function that counts an optional value that was left out, and names it in a notice. There is one
 * notice for each field and reason. It is withdrawn after an hour without another case.
 */
function leftOutReporter(
  health: Health,
  metrics: Metrics,
  personal: readonly PersonalKind[],
): (leftOut: LeftOut) => void {
  const timers = new Map<string, NodeJS.Timeout>();
  return ({ field, reason, detail }) => {
    metrics.leftOut.inc({ field, reason });
    const source = `${field} left out (${reason})`;
    health.notice(source, `${redact(detail, personal).text} The event was kept.`);
    clearTimeout(timers.get(source));
    timers.set(source, setTimeout(() => health.notice(source, undefined), NOTICE_MS).unref());
  };
}

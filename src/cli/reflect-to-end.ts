import { setTimeout as sleep } from 'node:timers/promises';
import { clusterOf, type Judging } from '../app.js';
import type { StageContext } from '../pipeline/context.js';
import type { HandlerOptions, Outcome } from '../pipeline/reflect/record-handler.js';
import { reflectFrom } from '../pipeline/reflect/stage.js';
import { Serializer } from '../pipeline/serializer.js';
import { signingKeyOf } from '../pipeline/topics.js';
import type { OffsetRange } from '../platform/kafka/driver/cluster.js';
import { createRuntime } from '../platform/runtime/runtime.js';
import type { GroupSubscription } from '../topology.js';
import { judgingForCommand, stopSignal, type Invocation } from './invocation.js';
import { withProgress } from './terminal.js';

type Tally = Record<Outcome['kind'], number>;

/** What a command needs to run Reflect by itself. */
export interface Reflecting extends Omit<StageContext, 'store' | 'metrics'> {
  judging: Judging;
  crashed: Promise<never>;
}

export async function withReflecting<T>(
  call: Invocation,
  work: (reflecting: Reflecting) => Promise<T>,
): Promise<T> {
  const { settings, log } = call;
  const signal = stopSignal();
  const { runtime, crashed } = createRuntime(log);
  // The judge outlives Ctrl-C, so that the calls in flight are finished and committed.
  const finished = new AbortController();
  const judging = await judgingForCommand(call, finished.signal);
  const cluster = await clusterOf(settings, log);
  const context = { settings, cluster, runtime, signal, serializer: new Serializer(settings, runtime) };
  judging.llm?.signWith(() => signingKeyOf(context));
  try {
    return await work({ ...context, judging, crashed });
  } finally {
    finished.abort();
    await cluster.close();
  }
}

/** Runs Reflect in the given group until that has passed `ends`, and counts the outcomes. */
export async function reflectToEnd(
  reflecting: Reflecting,
  source: GroupSubscription & { ends: Map<number, OffsetRange>; only?: HandlerOptions['only'] },
  describe: (tally: Tally, offsetsLeft: number) => string,
): Promise<Tally> {
  const { cluster, signal, judging, crashed } = reflecting;
  const { groupId, topic, ends, only } = source;
  const tally: Tally = { completed: 0, failed: 0, skipped: 0, dead_letter: 0, copy: 0, forgotten: 0 };
  let left = await cluster.lag(groupId, topic, ends);
  if (left === 0) return tally;
  const stopAt = new Map([...ends].map(([partition, { high }]) => [partition, high]));
  const onHandled = ({ kind }: Outcome): void => void (tally[kind] += 1);
  const worker = await reflectFrom({ groupId, topic, stopAt }, reflecting, judging.policy, {
    onHandled,
    only,
  });
  async function finish(): Promise<void> {
    while (left > 0) {
      await sleep(200, undefined, { signal });
      left = await cluster.lag(groupId, topic, ends).catch(() => left);
    }
  }
  await withProgress(
    () => describe(tally, left),
    () => Promise.race([crashed, finish()]),
  ).finally(() => worker.stop());
  return tally;
}

import { bulkhead } from 'cockatiel';
import type { MetaReflection } from '../events/insight.js';
import { Calendar } from '../events/week.js';
import type { Cluster } from '../kafka/cluster.js';
import { embeddingModel, hashedWords } from '../learning/embedder.js';
import type { Learner } from '../learning/learner.js';
import { describeOutcome, metaReflect, type MetaOutcome } from '../learning/meta-reflection.js';
import { topicNames } from '../settings/names.js';
import type { Settings } from '../settings/settings.js';
import type { Judging } from './judging.js';
import { announce } from './topics.js';
import type { Wire } from '../client/wire.js';

export function learnerOf(
  settings: Settings,
  { policy, llm, embeddings }: Judging,
  rest: Pick<Learner, 'store' | 'log' | 'signal'>,
): Learner {
  const embedder = embeddings ? embeddingModel(embeddings) : hashedWords;
  const thresholds = {
    merge: settings.MERGE_SIMILARITY ?? embedder.thresholds.merge,
    insight: settings.RECALL_SIMILARITY ?? embedder.thresholds.insight,
    cue: Math.max(settings.RECALL_SIMILARITY ?? 0, embedder.thresholds.cue),
  };
  return { ...rest, judge: policy.judge, llm, embedder: { ...embedder, thresholds } };
}

/** Meta-reflection as the settings describe it. Without `kafka`, nothing is published. Unless given, the week is the present one. */
export function metaReflector(
  settings: Settings,
  learner: Learner,
  kafka: { cluster: Cluster; wire: Wire } | undefined,
): (user: string, week?: string) => Promise<MetaOutcome> {
  const calendar = new Calendar(settings.WEEK_TIMEZONE);
  // Two runs for one user at once would both pay the judge.
  const oneAtATime = bulkhead(1, 100);

  async function publish(summary: MetaReflection): Promise<void> {
    if (!kafka) return;
    const encode = await kafka.wire.encoderFor(
      topicNames(settings).metaReflections,
      'meta-reflection',
      learner.signal,
    );
    const key = JSON.stringify([summary.user_id, summary.week_start]);
    await announce(kafka.cluster, settings, 'metaReflections', key, await encode(summary));
  }

  return async (user, week = calendar.weekOf(Date.now())) => {
    const request = {
      user,
      week,
      until: calendar.endOf(week),
      items: settings.META_ITEMS,
      kinds: settings.META_KINDS,
      publish,
    };
    const outcome = await oneAtATime.execute(() => metaReflect(learner, request));
    learner.log[outcome.kind === 'failed' ? 'warn' : 'info'](describeOutcome(outcome));
    return outcome;
  };
}

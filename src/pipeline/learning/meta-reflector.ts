import { bulkhead } from 'cockatiel';
import type { MetaReflection } from '../../contract/meta-reflection.js';
import { Calendar } from '../../contract/week.js';
import type { Cluster } from '../../platform/kafka/driver/cluster.js';
import type { Settings } from '../../platform/settings/settings.js';
import { topicName } from '../../topology.js';
import type { Serializer } from '../serializer.js';
import { publishOne } from '../topics.js';
import type { Learner } from './learner.js';
import { describeOutcome, metaReflect, type MetaOutcome } from './meta-reflection.js';

/**
 * Builds a function that runs meta-reflection for a user and a week, which defaults to the current one.
 * Without `kafka`, nothing is published.
 */
export function metaReflector(
  settings: Settings,
  learner: Learner,
  kafka: { cluster: Cluster; serializer: Serializer } | undefined,
): (user: string, week?: string) => Promise<MetaOutcome> {
  const calendar = new Calendar(settings.WEEK_TIMEZONE);
  // Runs are serialised, because two concurrent runs for one user would both pay for the same judge call.
  const oneAtATime = bulkhead(1, 100);

  async function publish(summary: MetaReflection): Promise<void> {
    if (!kafka) return;
    const encode = await kafka.serializer.encoderFor(
      topicName(settings, 'metaReflections'),
      'meta-reflection',
      learner.signal,
    );
    const key = JSON.stringify([summary.user_id, summary.week_start]);
    await publishOne(kafka.cluster, settings, 'metaReflections', key, await encode(summary));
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

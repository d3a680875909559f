import { setTimeout as sleep } from 'node:timers/promises';
import { Calendar } from '../../contract/week.js';
import { LeaderElection } from '../../platform/kafka/group/leader-election.js';
import {
  finishesWithin,
  retryUntilAvailable,
  supervise,
  type Stoppable,
} from '../../platform/runtime/runtime.js';
import { subscriptionOf } from '../../topology.js';
import type { StageContext } from '../context.js';
import { requireTopic } from '../topics.js';
import { SubjectFinder, type FinderContext } from './finder.js';

const HEARTBEAT_MS = 30_000;
/** If the role is killed, alerts go on after this long. */
const EXPIRES_SECONDS = 120;
/** A pass that has taken this long no longer holds alerts back. */
const FAR_BEHIND_MS = 30 * 60_000;

/** The Subjects stage gives each session a subject. Only the leader works, and whatever fails here stops nothing else. */
export async function startSubjects(
  context: StageContext,
  models: Pick<FinderContext, 'embedder' | 'llm'>,
): Promise<Stoppable> {
  const { settings, cluster, runtime, signal } = context;
  const { store } = await context.store();
  const finder = new SubjectFinder({
    ...models,
    store,
    calendar: new Calendar(settings.WEEK_TIMEZONE),
    signal,
  });
  const health = runtime.health.asNotices((cause) => `Subjects are not being found: ${cause}`);

  let [hasModel, passBegan] = [true, Infinity];
  const beat = (isHealthy: boolean): Promise<void> =>
    store
      .run('INSERT INTO subject_heartbeats (healthy_until) SELECT now() + {seconds:Int32}', {
        seconds: isHealthy ? EXPIRES_SECONDS : -1,
      })
      // The other stages report a store that is down.
      .catch(() => undefined);
  // Alerts must already wait while the leader is being elected.
  await beat(true);
  await retryUntilAvailable('subjects topic', { health }, signal, () =>
    requireTopic(cluster, settings, 'weeklyMetrics'),
  );
  const election = new LeaderElection(
    cluster,
    { ...subscriptionOf(settings, 'subjects'), sessionTimeoutMs: settings.KAFKA_SESSION_TIMEOUT_MS },
    runtime,
  );

  const heartbeats = setInterval(() => {
    const busyFor = performance.now() - passBegan;
    runtime.health.notice('subjects behind', busyFor > HEARTBEAT_MS ? `${finder.progress}.` : undefined);
    if (election.leading) void beat(hasModel && busyFor < FAR_BEHIND_MS);
  }, HEARTBEAT_MS);

  const running = supervise(runtime, signal, async () => {
    for (;;) {
      await election.elected(signal);
      const hadModel = hasModel;
      passBegan = performance.now();
      hasModel = await retryUntilAvailable(
        'subjects',
        { health },
        signal,
        async () => !election.leading || finder.catchUp(),
      );
      passBegan = Infinity;
      runtime.health.notice('subjects behind', undefined);
      if (hasModel !== hadModel) await beat(hasModel);
      await sleep(Math.min(HEARTBEAT_MS, settings.AGGREGATE_INTERVAL_MS), undefined, { signal });
    }
  });
  return {
    async stop() {
      clearInterval(heartbeats);
      await Promise.all([
        finishesWithin(2000, Promise.all([running, election.leading && beat(false)])),
        election.stop(),
      ]);
    },
  };
}

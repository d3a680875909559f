import { setTimeout as sleep } from 'node:timers/promises';
import { addDays, Calendar } from '../contract/week.js';
import { LeaderElection } from '../kafka/group/leader-election.js';
import { finishesWithin, retryUntilAvailable, supervise, type Stoppable } from '../runtime/runtime.js';
import type { StageContext } from '../stage/context.js';
import { requireTopic } from '../stage/topics.js';
import { Watermark } from '../stage/watermark.js';
import { subscriptionOf } from '../topology.js';
import { distill } from './distill.js';
import type { Learner } from './learner.js';
import { activeUsers } from './meta-reflection.js';
import { metaReflector } from './meta-reflector.js';
import { runIfDue, untilNext, type Job } from './schedule.js';

/** The schedule is checked at least this often, because clocks can jump and machines can be suspended. */
const MAX_SLEEP_MS = 60_000;

/** The Learn stage runs nightly distillation and weekly meta-reflection. Only the leader runs them. */
export async function startLearn(context: StageContext, learner: Learner): Promise<Stoppable> {
  const { settings, cluster, runtime, signal } = context;
  const { store } = learner;
  await retryUntilAvailable('learn topics', runtime, signal, () =>
    requireTopic(cluster, settings, 'metaReflections'),
  );
  const metaReflect = metaReflector(settings, learner, context);
  const calendar = new Calendar(settings.WEEK_TIMEZONE);

  const jobs: Job[] = [
    {
      name: 'distill',
      pattern: settings.DISTILL_CRON,
      run: async () => runtime.log.info(await distill(learner, settings.INSIGHT_TTL_DAYS), 'Distilled'),
    },
    {
      name: 'meta-reflection',
      pattern: settings.META_CRON,
      async run(dueAt) {
        // After downtime, the week's last events may still be waiting in Kafka.
        for (const watermark = new Watermark(cluster, settings); !(await watermark.passed());)
          await sleep(1000, undefined, { signal });
        for (const week of new Set(dueAt.map((time) => addDays(calendar.weekOf(time), -7)))) {
          for (const user of await activeUsers(store, week, settings.META_MAX_USERS)) {
            signal.throwIfAborted();
            await metaReflect(user, week);
          }
        }
      },
    },
  ];

  const election = new LeaderElection(
    cluster,
    { ...subscriptionOf(settings, 'learn'), sessionTimeoutMs: settings.KAFKA_SESSION_TIMEOUT_MS },
    runtime,
  );
  const running = supervise(runtime, signal, async () => {
    for (;;) {
      await election.elected(signal);
      for (const job of jobs)
        await retryUntilAvailable(job.name, runtime, signal, () =>
          runIfDue(store, job, settings.WEEK_TIMEZONE, Date.now()),
        );
      await sleep(Math.min(MAX_SLEEP_MS, untilNext(jobs, settings.WEEK_TIMEZONE) + 10), undefined, {
        signal,
      });
    }
  });
  return {
    async stop() {
      await Promise.all([finishesWithin(2000, running), election.stop()]);
    },
  };
}

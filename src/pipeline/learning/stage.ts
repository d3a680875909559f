import { setTimeout as sleep } from 'node:timers/promises';
import { addDays, Calendar } from '../../contract/week.js';
import { LeaderElection } from '../../platform/kafka/group/leader-election.js';
import type { Health } from '../../platform/runtime/health.js';
import {
  finishesWithin,
  retryUntilAvailable,
  supervise,
  type Stoppable,
} from '../../platform/runtime/runtime.js';
import type { Store } from '../../platform/store/store.js';
import { subscriptionOf } from '../../topology.js';
import type { StageContext } from '../context.js';
import { requireTopic } from '../topics.js';
import { Watermark } from '../watermark.js';
import { digestKeeper } from './digest.js';
import { distill } from './distill.js';
import type { OpenLearner } from './learner.js';
import { activeUsers, type MetaOutcome } from './meta-reflection.js';
import { metaReflector } from './meta-reflector.js';
import { runIfDue, untilNext, type Job, type RunOutcome } from './schedule.js';

/** The schedule is checked at least this often, because clocks can jump and machines can be suspended. */
const MAX_SLEEP_MS = 60_000;

/** The Learn stage runs nightly distillation and weekly meta-reflection. Only the leader runs them. */
export async function startLearn(context: StageContext, openLearner: OpenLearner): Promise<Stoppable> {
  const learner = await openLearner();
  const { settings, cluster, runtime, signal } = context;
  const { store } = learner;
  await retryUntilAvailable('learn topics', runtime, signal, () =>
    requireTopic(cluster, settings, 'metaReflections'),
  );
  const metaReflect = metaReflector(settings, learner, context);
  const calendar = new Calendar(settings.WEEK_TIMEZONE);

  const election = new LeaderElection(
    cluster,
    { ...subscriptionOf(settings, 'learn'), sessionTimeoutMs: settings.KAFKA_SESSION_TIMEOUT_MS },
    runtime,
  );
  const mayContinue = (): boolean => election.leading && !signal.aborted;

  const jobs: Job[] = [
    {
      name: 'distill',
      pattern: settings.DISTILL_CRON,
      async run() {
        runtime.log.info(
          await distill(await openLearner('background'), settings.INSIGHT_TTL_DAYS),
          'Distilled',
        );
        return 'done';
      },
    },
    {
      name: 'meta-reflection',
      pattern: settings.META_CRON,
      async run(dueAt) {
        // After downtime, the week's last events may still be waiting in Kafka.
        const watermark = new Watermark(context, store);
        while (!(await watermark.passed())) await sleep(1000, undefined, { signal });
        return metaReflectOnWeeks(
          { store, health: runtime.health, maxUsers: settings.META_MAX_USERS, metaReflect, mayContinue },
          new Set(dueAt.map((time) => addDays(calendar.weekOf(time), -7))),
        );
      },
    },
  ];

  const keepDigest = digestKeeper(store, runtime.health);
  const running = supervise(runtime, signal, async () => {
    for (;;) {
      await election.elected(signal);
      for (const job of jobs)
        await retryUntilAvailable(job.name, runtime, signal, async () => {
          if (mayContinue()) await runIfDue(store, job, settings.WEEK_TIMEZONE, Date.now());
        });
      if (mayContinue()) await keepDigest(Date.now());
      // If this process is elected again, an interrupted job must go on at once.
      if (!election.leading) continue;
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

const NOTICE = 'meta-reflection';

interface WeeklyRun {
  store: Store;
  health: Health;
  maxUsers: number;
  metaReflect: (user: string, week: string) => Promise<MetaOutcome>;
  /** False once this process has stopped leading, or is stopping. */
  mayContinue: () => boolean;
}

/** Runs meta-reflection for each week's most active users. One user's failure does not stop the others. */
export async function metaReflectOnWeeks(
  { store, health, maxUsers, metaReflect, mayContinue }: WeeklyRun,
  weeks: Iterable<string>,
): Promise<RunOutcome> {
  let failed = 0;
  for (const week of weeks) {
    for (const user of await activeUsers(store, week, maxUsers)) {
      if (!mayContinue()) return 'interrupted';
      if ((await metaReflect(user, week)).kind === 'failed') failed += 1;
    }
  }
  const message = `The latest scheduled meta-reflection failed for ${failed} of its users. The log says why.`;
  health.notice(NOTICE, failed > 0 ? message : undefined);
  return failed > 0 ? 'failed' : 'done';
}

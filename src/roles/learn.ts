import { setTimeout as sleep } from 'node:timers/promises';
import { addDays, Calendar } from '../events/week.js';
import { Leadership } from '../kafka/leadership.js';
import { distill } from '../learning/distill.js';
import { activeUsers } from '../learning/meta-reflection.js';
import { outlast, supervise, within } from '../runtime/runtime.js';
import { groupId, topicNames } from '../settings/names.js';
import { learnerOf, metaReflector } from './learning.js';
import type { StartRole } from './role.js';
import { runIfDue, untilNext, type Job } from './schedule.js';
import { requireTopic } from './topics.js';
import { Watermark } from './watermark.js';

/** Clocks jump and machines sleep, so no wait is longer than this. */
const LONGEST_WAIT_MS = 60_000;

/** Nightly distillation and weekly meta-reflection. One process leads. */
export const startLearn: StartRole = async (context) => {
  const { settings, cluster, runtime, signal } = context;
  const { store } = await context.store();
  await outlast('learn topics', runtime, signal, () => requireTopic(cluster, settings, 'metaReflections'));
  const learner = learnerOf(settings, context.judging, { store, log: runtime.log, signal });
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

  const election = { groupId: groupId(settings, 'learn'), topic: topicNames(settings).metaReflections };
  const leadership = new Leadership(
    cluster,
    { ...election, sessionTimeoutMs: settings.KAFKA_SESSION_TIMEOUT_MS },
    runtime,
  );
  const running = supervise(runtime, signal, async () => {
    for (;;) {
      await leadership.elected(signal);
      for (const job of jobs)
        await outlast(job.name, runtime, signal, () =>
          runIfDue(store, job, settings.WEEK_TIMEZONE, Date.now()),
        );
      await sleep(Math.min(LONGEST_WAIT_MS, untilNext(jobs, settings.WEEK_TIMEZONE) + 10), undefined, {
        signal,
      });
    }
  });
  return {
    async stop() {
      await Promise.all([within(2000, running), leadership.stop()]);
    },
  };
};

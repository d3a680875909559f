import { setTimeout as sleep } from 'node:timers/promises';
import { Calendar } from '../events/week.js';
import { Leadership } from '../kafka/leadership.js';
import { refreshWeeks, weekStates, weeksDue } from '../metrics/refresh.js';
import { readPublishable } from '../metrics/weekly.js';
import { outlast, supervise, within } from '../runtime/runtime.js';
import { groupId, topicNames } from '../settings/names.js';
import type { StartRole } from './role.js';
import { requireTopic } from './topics.js';
import { Watermark } from './watermark.js';
import { WeeklyTopic } from './weekly-topic.js';

const STOP_TIMEOUT_MS = 5000;

/** Weekly figures from the store, into the store and onto the weekly topic. One process leads. */
export const startAggregate: StartRole = async (context) => {
  const { settings, cluster, runtime, wire } = context;
  const { store, storeId } = await context.store();
  const topic = topicNames(settings).weeklyMetrics;
  await outlast('aggregate topics', runtime, context.signal, () =>
    requireTopic(cluster, settings, 'weeklyMetrics'),
  );

  const calendar = new Calendar(settings.WEEK_TIMEZONE);
  const weekly = new WeeklyTopic(
    cluster,
    topic,
    await wire.encoderFor(topic, 'weekly-metrics', context.signal),
    storeId,
  );
  const leadership = new Leadership(
    cluster,
    {
      groupId: groupId(settings, 'aggregate'),
      topic,
      sessionTimeoutMs: settings.KAFKA_SESSION_TIMEOUT_MS,
      follow: (record) => weekly.note(record),
    },
    runtime,
  );

  let closing: { weeks: string[]; watermark: Watermark } | undefined;
  async function aggregate(signal: AbortSignal): Promise<void> {
    let states = await weekStates(store);
    const due = weeksDue(states, calendar, settings.WEEK_GRACE_HOURS, Date.now());
    if (due.length > 0) closing ??= { weeks: due, watermark: new Watermark(cluster, settings) };
    if (closing && (await closing.watermark.passed())) {
      states = await weekStates(store);
      await refreshWeeks(store, states, closing.weeks);
      closing = undefined;
    } else {
      await refreshWeeks(store, states, []);
    }
    if (await leadership.caughtUp(signal)) await weekly.publish(await readPublishable(store));
  }

  const stopping = new AbortController();
  const { signal } = stopping;
  const running = supervise(runtime, signal, async () => {
    for (;;) {
      await leadership.elected(signal);
      await outlast('aggregate', runtime, signal, () => aggregate(signal));
      await sleep(settings.AGGREGATE_INTERVAL_MS, undefined, { signal });
    }
  });

  return {
    async stop() {
      stopping.abort();
      // A last pass leaves the figures in step with what was just recorded. If it fails, the next start does it.
      const lastPass = running.then(() =>
        leadership.leading ? aggregate(AbortSignal.timeout(STOP_TIMEOUT_MS)) : undefined,
      );
      await within(
        STOP_TIMEOUT_MS,
        lastPass.catch(() => undefined),
      );
      await Promise.all([leadership.stop(), weekly.close()]);
    },
  };
};

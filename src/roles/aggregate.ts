import { setTimeout as sleep } from 'node:timers/promises';
import { Calendar } from '../events/week.js';
import { Leadership } from '../kafka/leadership.js';
import { removeOrphans } from '../learning/erasure.js';
import { raiseAlerts } from '../metrics/alerts.js';
import { expire } from '../metrics/retention.js';
import { refreshWeeks, weekStates, weeksDue } from '../metrics/refresh.js';
import { readPublishable } from '../metrics/weekly.js';
import { outlast, supervise, within } from '../runtime/runtime.js';
import { groupId, topicNames } from '../settings/names.js';
import { sendAlerts } from './alerting.js';
import type { StartRole } from './role.js';
import { requireTopic } from './topics.js';
import { Watermark } from './watermark.js';
import { WeeklyTopic } from './weekly-topic.js';

const STOP_TIMEOUT_MS = 5000;
const MAX_INTERVALS_OF_REST = 360;
const DAY_MS = 86_400_000;

/** Weekly figures and their topic, alerts, and retention. One process leads. */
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
  /** The weeks' states after the last refresh, and those that the topic and the alerts are in step with. */
  const versions = { refreshed: '', published: '', alerted: '' };

  async function aggregate(signal: AbortSignal): Promise<void> {
    let states = await weekStates(store);
    const due = weeksDue(states, calendar, settings.WEEK_GRACE_HOURS, Date.now());
    if (due.length > 0) closing ??= { weeks: due, watermark: new Watermark(cluster, settings) };
    const closed = closing && (await closing.watermark.passed()) ? closing.weeks : [];
    if (closed.length > 0 || states.some(({ stale }) => stale)) {
      await refreshWeeks(store, await weekStates(store), closed);
      states = await weekStates(store);
    }
    if (closed.length > 0) closing = undefined;

    const version = (versions.refreshed = JSON.stringify(states));
    if (version === versions.published || !(await leadership.caughtUp(signal))) return;
    await weekly.publish(await readPublishable(store));
    versions.published = version;
  }

  async function alert(signal: AbortSignal): Promise<void> {
    const version = versions.refreshed;
    if (version === versions.alerted) return;
    await raiseAlerts(store);
    if (await sendAlerts(context, signal)) versions.alerted = version;
  }

  async function retain(): Promise<void> {
    const retention = { textDays: settings.RETAIN_TEXT_DAYS, rowDays: settings.RETAIN_ROWS_DAYS };
    if (await expire(store, calendar, retention, Date.now())) await removeOrphans(store);
  }

  const stopping = new AbortController();
  const { signal } = stopping;
  const every = (
    intervals: number,
    name: string,
    job: (signal: AbortSignal) => Promise<void>,
  ): Promise<void> =>
    supervise(runtime, signal, async () => {
      for (;;) {
        await leadership.elected(signal);
        const seconds = await outlast(name, runtime, signal, async () => {
          const started = performance.now();
          await job(signal);
          return (performance.now() - started) / 1000;
        });
        // Recomputing a large week back to back would take ClickHouse from inserts and analysts.
        const rest =
          Math.max(intervals, Math.min(seconds, MAX_INTERVALS_OF_REST)) * settings.AGGREGATE_INTERVAL_MS;
        await sleep(Math.min(DAY_MS, rest), undefined, { signal });
      }
    });
  const running = Promise.all([
    every(1, 'aggregate', aggregate),
    every(3, 'alerts', alert),
    every(30, 'retention', retain),
  ]);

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

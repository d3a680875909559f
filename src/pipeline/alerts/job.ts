import { DAY_MS } from '../../contract/week.js';
import { headerText, textHeaders } from '../../platform/kafka/driver/records.js';
import { scanTopic } from '../../platform/kafka/group/leader-election.js';
import type { Store } from '../../platform/store/store.js';
import { temporaryGroupId, topicName } from '../../topology.js';
import type { StageContext } from '../context.js';
import type { LeaderJob } from '../figures/stage.js';
import { publishOne, requireTopic } from '../topics.js';
import { recordOf, undelivered, type StoredAlert } from './alerts.js';
import { judgesInBackfill } from './backfills.js';
import { HOUR_MS, MIN_SESSIONS } from './history.js';
import { describeNotWatched } from './not-watched.js';
import { endOfHour, Watcher } from './watcher.js';
import { postAlerts } from './webhook.js';

const SERIES_IN_NOTICE = 3;
const WITHOUT_SUBJECTS =
  'The subjects role is stopped, far behind or without a model. Alerts go on without the subjects of new sessions. SUBJECTS=off turns subjects off.';

/** Looks for incidents whenever the figures have changed or an hour is complete, and delivers the alerts. */
export function alertJob(context: StageContext, dashboardUrl: string): LeaderJob {
  let watcher: Watcher | undefined;
  let checkedVersion = '';
  return {
    name: 'alerts',
    intervals: 3,
    async run(signal, figuresVersion, clock) {
      if (!clock) return;
      const { store } = await context.store();
      const { heldAt = Infinity, isLacking: lacksSubjects = false } = clock.subjects ?? {};
      const until = Math.min(
        Math.floor(heldAt / HOUR_MS),
        clock.hasLag ? Math.floor(clock.time / HOUR_MS) : endOfHour(clock.time),
      );
      const backfills = await judgesInBackfill(store);
      // An incident that is open at a clock so far behind may have ended long ago.
      const isInBacklog = clock.hasLag && clock.time < Date.now() - DAY_MS;
      const sendsNew = !isInBacklog && heldAt >= Date.now() - DAY_MS;
      const ofSessions = !(await sessionsAreBehind(store, clock.time));
      const version = JSON.stringify([
        figuresVersion,
        until,
        backfills,
        isInBacklog,
        sendsNew,
        ofSessions,
        lacksSubjects,
      ]);
      if (version === checkedVersion) return;
      watcher ??= new Watcher(store, dashboardUrl);
      await watcher.check(until, signal);

      const { open } = await store.row<{ open: number }>(
        'SELECT count() AS open FROM alerts WHERE ended_at IS NULL',
      );
      context.metrics.openAlerts.set(open);
      const unwatched = (await watcher.notWatched()).map(describeNotWatched);
      const more = unwatched.length > SERIES_IN_NOTICE ? ['`afterthought alerts` lists the others.'] : [];
      const waiting = [
        ...(isInBacklog
          ? [
              `Alerts wait for a backlog${clock.time > 0 ? `, which has reached ${new Date(clock.time).toISOString()}` : ''}.`,
            ]
          : []),
        ...backfills.map((judge) => `Alerts under ${judge} wait for an import or a rescore to finish.`),
      ];
      context.runtime.health.notice(
        'alerts',
        [...waiting, ...unwatched.slice(0, SERIES_IN_NOTICE), ...more].join(' ') || undefined,
      );

      context.runtime.health.notice('alerts without subjects', lacksSubjects ? WITHOUT_SUBJECTS : undefined);

      if (await sendAlerts(context, signal, { sendsNew, ofSessions })) checkedVersion = version;
    },
    standBy() {
      checkedVersion = '';
      context.metrics.openAlerts.set(0);
      for (const source of ['alerts', 'alerts without subjects'])
        context.runtime.health.notice(source, undefined);
    },
  };
}

/** While verdicts are days behind, an incident in them that looks open may have ended long ago. */
async function sessionsAreBehind(store: Store, time: number): Promise<boolean> {
  const { waiting } = await store.row<{ waiting: number }>(
    "SELECT uniq(app, session_id) AS waiting FROM session_queue FINAL WHERE NOT done AND for_judge = '' AND toUnixTimestamp64Milli(occurred_at) < {before:Int64}",
    { before: time - 2 * DAY_MS },
  );
  return waiting >= MIN_SESSIONS;
}

/**
 * Delivers stored alerts to the topic and the webhook, and returns whether all were delivered. It reads the
 * topic first, so that a crash or a rebuilt store does not publish an alert twice. An incident that has ended
 * before its alert is sent, as in a backlog or a rescore, is history, and goes to neither.
 */
export async function sendAlerts(
  context: StageContext,
  signal: AbortSignal,
  { sendsNew = true, ofSessions = true } = {},
): Promise<boolean> {
  const { settings, cluster, serializer, runtime } = context;
  const { store, storeId } = await context.store();
  const markDelivered = ({ alert_id }: StoredAlert, ...channels: string[]): Promise<void> =>
    store.insert(
      'alert_deliveries',
      channels.map((channel) => ({ alert_id, channel })),
    );

  const unsent = (sendsNew ? await undelivered(store, 'topic') : []).filter(
    ({ of_sessions }) => ofSessions || !of_sessions,
  );
  if (unsent.length > 0) {
    const topic = topicName(settings, 'alerts');
    await requireTopic(cluster, settings, 'alerts');
    const senders = new Map<string, string | undefined>();
    await scanTopic(cluster, {
      groupId: temporaryGroupId(settings, 'scan'),
      topic,
      follow: (record) => senders.set(String(record.key), headerText(record, 'afterthought.store')),
    });
    const encode = await serializer.encoderFor(topic, 'alert', signal);
    for (const alert of unsent) {
      if (!senders.has(alert.alert_id) && alert.ended_at !== null) {
        await markDelivered(alert, 'topic', 'webhook', 'recovered');
        continue;
      }
      if (!senders.has(alert.alert_id)) {
        await publishOne(
          cluster,
          settings,
          'alerts',
          alert.alert_id,
          await encode(recordOf(alert)),
          textHeaders({ 'afterthought.store': storeId }),
        );
        runtime.log.info({ alert_id: alert.alert_id }, alert.text);
      }
      const byEarlierStore = (senders.get(alert.alert_id) ?? storeId) !== storeId;
      await markDelivered(
        alert,
        'topic',
        ...(byEarlierStore || !settings.ALERT_WEBHOOK_URL ? ['webhook'] : []),
      );
    }
  }

  // Turning endings on later must not post the old ones.
  if (!settings.ALERT_WEBHOOK_URL || !settings.ALERT_WEBHOOK_EVENTS?.includes('recovered'))
    for (const alert of await undelivered(store, 'recovered')) await markDelivered(alert, 'recovered');
  return !settings.ALERT_WEBHOOK_URL || postAlerts(store, settings.ALERT_WEBHOOK_URL, runtime.health, signal);
}

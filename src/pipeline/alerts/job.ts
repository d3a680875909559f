import { headerText, textHeaders } from '../../platform/kafka/driver/records.js';
import { scanTopic } from '../../platform/kafka/group/leader-election.js';
import { temporaryGroupId, topicName } from '../../topology.js';
import type { StageContext } from '../context.js';
import type { LeaderJob } from '../figures/stage.js';
import { publishOne, requireTopic } from '../topics.js';
import { recordOf, undelivered, type StoredAlert } from './alerts.js';
import { describeNotWatched } from './not-watched.js';
import { Watcher } from './watcher.js';
import { postAlerts } from './webhook.js';

const SERIES_IN_NOTICE = 3;

/** Looks for incidents whenever the figures have changed, and delivers the alerts. */
export function alertJob(context: StageContext, dashboardUrl: string): LeaderJob {
  let watcher: Watcher | undefined;
  let checkedVersion = '';
  return {
    name: 'alerts',
    intervals: 3,
    async run(signal, figuresVersion) {
      if (figuresVersion === checkedVersion) return;
      const { store } = await context.store();
      watcher ??= new Watcher(store, dashboardUrl);
      await watcher.check(signal);

      const { open } = await store.row<{ open: number }>(
        'SELECT count() AS open FROM alerts WHERE recovered_at IS NULL',
      );
      context.metrics.openAlerts.set(open);
      const unwatched = (await watcher.notWatched()).map(describeNotWatched);
      const more = unwatched.length > SERIES_IN_NOTICE ? ['`afterthought alerts` lists the others.'] : [];
      context.runtime.health.notice(
        'alerts',
        [...unwatched.slice(0, SERIES_IN_NOTICE), ...more].join(' ') || undefined,
      );

      if (await sendAlerts(context, signal)) checkedVersion = figuresVersion;
    },
    standBy() {
      checkedVersion = '';
      context.metrics.openAlerts.set(0);
      context.runtime.health.notice('alerts', undefined);
    },
  };
}

/**
 * Delivers stored alerts to the topic and the webhook, and returns whether all were delivered. It reads the
 * topic first, so that a crash or a rebuilt store does not publish an alert twice.
 */
export async function sendAlerts(context: StageContext, signal: AbortSignal): Promise<boolean> {
  const { settings, cluster, serializer, runtime } = context;
  const { store, storeId } = await context.store();
  const markDelivered = ({ alert_id }: StoredAlert, ...channels: string[]): Promise<void> =>
    store.insert(
      'alert_deliveries',
      channels.map((channel) => ({ alert_id, channel })),
    );

  const unsent = await undelivered(store, 'topic');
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

  // Turning recoveries on later must not post the old ones.
  if (!settings.ALERT_WEBHOOK_URL || !settings.ALERT_WEBHOOK_EVENTS?.includes('recovered'))
    for (const alert of await undelivered(store, 'recovered')) await markDelivered(alert, 'recovered');
  return !settings.ALERT_WEBHOOK_URL || postAlerts(store, settings.ALERT_WEBHOOK_URL, runtime.health, signal);
}

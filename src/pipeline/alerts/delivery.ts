import { headerText, textHeaders } from '../../platform/kafka/driver/records.js';
import { scanTopic } from '../../platform/kafka/group/scan.js';
import { temporaryGroupId, topicName } from '../../topology.js';
import type { StageContext } from '../context.js';
import { publishOne, requireTopic } from '../topics.js';
import { recordOf, undelivered, type StoredAlert } from './alerts.js';
import { postAlerts } from './webhook.js';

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

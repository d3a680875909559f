import type { Alert } from '../contract/alert.js';
import { headerText, textHeaders } from '../kafka/driver/records.js';
import { scanTopic } from '../kafka/group/scan.js';
import { messageOf } from '../runtime/errors.js';
import type { StageContext } from '../stage/context.js';
import { publishOne, requireTopic } from '../stage/topics.js';
import { temporaryGroupId, topicName } from '../topology.js';
import { readAlerts } from './alerts.js';

const WEBHOOK_TIMEOUT_MS = 5000;

/**
 * Delivers stored alerts to the topic and the webhook, and returns whether all were delivered. It reads the
 * topic first, so that a crash or a rebuilt store does not publish an alert twice.
 */
export async function sendAlerts(context: StageContext, signal: AbortSignal): Promise<boolean> {
  const { settings, cluster, serializer, runtime } = context;
  const { store, storeId } = await context.store();
  const markDelivered = ({ alert_id }: Alert, ...channels: string[]): Promise<void> =>
    store.insert(
      'alert_deliveries',
      channels.map((channel) => ({ alert_id, channel })),
    );

  const unsent = (await readAlerts(store, 'topic')).reverse();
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
          await encode(alert),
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

  if (!settings.ALERT_WEBHOOK_URL) return true;
  for (const alert of (await readAlerts(store, 'webhook')).reverse()) {
    const failure = await post(settings.ALERT_WEBHOOK_URL, alert);
    // A failing webhook must not block the figures, so it is retried at the next check.
    if (failure) {
      runtime.log.warn({ alert_id: alert.alert_id }, `The webhook did not accept an alert: ${failure}`);
      return false;
    }
    await markDelivered(alert, 'webhook');
  }
  return true;
}

/** Posts an alert, and returns the reason if that fails. The reason omits the URL, which is often a secret. */
async function post(url: string, alert: Alert): Promise<string | undefined> {
  try {
    const headers = { 'content-type': 'application/json', 'idempotency-key': alert.alert_id };
    const response = await fetch(url, {
      method: 'POST',
      headers,
      body: JSON.stringify(alert),
      redirect: 'manual',
      signal: AbortSignal.timeout(WEBHOOK_TIMEOUT_MS),
    });
    await response.body?.cancel();
    return response.ok ? undefined : `HTTP ${response.status}`;
  } catch (error) {
    return messageOf((error as Error).cause ?? error);
  }
}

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
 * Sends the stored alerts that a channel has yet to get, and says whether none is left. The topic is asked
 * what it holds, so a crash or a rebuild repeats none there.
 */
export async function sendAlerts(context: StageContext, signal: AbortSignal): Promise<boolean> {
  const { settings, cluster, serializer, runtime } = context;
  const { store, storeId } = await context.store();
  const delivered = ({ alert_id }: Alert, ...channels: string[]): Promise<void> =>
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
      await delivered(alert, 'topic', ...(byEarlierStore || !settings.ALERT_WEBHOOK_URL ? ['webhook'] : []));
    }
  }

  if (!settings.ALERT_WEBHOOK_URL) return true;
  for (const alert of (await readAlerts(store, 'webhook')).reverse()) {
    const failure = await post(settings.ALERT_WEBHOOK_URL, alert);
    // It must not hold up the figures, so it is tried again at the next check.
    if (failure) {
      runtime.log.warn({ alert_id: alert.alert_id }, `The webhook did not take an alert: ${failure}`);
      return false;
    }
    await delivered(alert, 'webhook');
  }
  return true;
}

/** Why it failed, without the URL, which is often a secret. */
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

import type { Alert } from '../contract/alert.js';
import { messageOf } from '../runtime/errors.js';
import type { Health } from '../runtime/health.js';
import type { Store } from '../store/store.js';
import { readAlerts } from './alerts.js';

const WEBHOOK_TIMEOUT_MS = 5000;

/**
 * Posts each alert that the webhook has not accepted yet, oldest first, and returns whether it accepted them all.
 * An alert that it refuses does not hold back the later ones, and is posted again at the next check.
 */
export async function postAlerts(
  store: Store,
  url: string,
  health: Health,
  signal: AbortSignal,
): Promise<boolean> {
  let notice: string | undefined;
  for (const alert of (await readAlerts(store, 'webhook')).reverse()) {
    signal.throwIfAborted();
    const { alert_id } = alert;
    const failure = await post(url, alert);
    if (failure === undefined) await store.insert('alert_deliveries', [{ alert_id, channel: 'webhook' }]);
    else notice = `The webhook did not accept an alert (${alert_id}): ${failure}`;
  }
  health.notice('alert webhook', notice);
  return notice === undefined;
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

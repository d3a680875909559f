import { httpRequest } from '../../platform/remote/http-request.js';
import { messageOf } from '../../platform/runtime/errors.js';
import type { Health } from '../../platform/runtime/health.js';
import type { Store } from '../../platform/store/store.js';
import { recordOf, undelivered } from './alerts.js';
import { describeEnding } from './wording.js';

const WEBHOOK_TIMEOUT_MS = 5000;

/**
 * Posts each alert and ending that the webhook has not accepted yet, oldest first, and returns whether it accepted them all.
 * An alert that it refuses does not hold back the later ones, and is posted again at the next check.
 */
export async function postAlerts(
  store: Store,
  url: string,
  health: Health,
  signal: AbortSignal,
): Promise<boolean> {
  let notice: string | undefined;
  const refused = new Set<string>();
  for (const channel of ['webhook', 'recovered'] as const) {
    for (const alert of await undelivered(store, channel)) {
      signal.throwIfAborted();
      const { alert_id, recovered_at, ended_at, end_reason } = alert;
      // An ending must not arrive before its alert.
      if (refused.has(alert_id)) continue;
      const failure = await (channel === 'webhook'
        ? post(url, alert_id, recordOf(alert))
        : post(url, `${alert_id}:recovered`, {
            type: channel,
            ...recordOf({ ...alert, text: describeEnding(alert) }),
            recovered_at,
            ended_at,
            end_reason,
          }));
      if (failure === undefined) await store.insert('alert_deliveries', [{ alert_id, channel }]);
      else {
        refused.add(alert_id);
        notice = `The webhook did not accept an alert (${alert_id}): ${failure}`;
      }
    }
  }
  health.notice('alert webhook', notice);
  return notice === undefined;
}

/** Posts a message, and returns the reason if that fails. The reason omits the URL, which is often a secret. */
export async function post(url: string, idempotencyKey: string, body: object): Promise<string | undefined> {
  try {
    const request = {
      url: new URL(url),
      headers: { 'idempotency-key': idempotencyKey },
      body: Buffer.from(JSON.stringify(body)),
      stopAtRedirect: true,
    };
    const { status } = await httpRequest(request, AbortSignal.timeout(WEBHOOK_TIMEOUT_MS));
    return status < 300 ? undefined : `HTTP ${status}`;
  } catch (error) {
    return messageOf(error);
  }
}

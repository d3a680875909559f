// Reads stored alerts.
import { alertSchema, type Alert, type AlertState } from '../../contract/alert.js';
import { SCHEMA_VERSION } from '../../contract/result.js';
import { PANE_MS } from '../../contract/week.js';
import type { Parameters, Store } from '../../platform/store/store.js';
import { weekTimezone } from '../../platform/store/week-timezone.js';
import type { Sides } from '../figures/comparison.js';
import { belongsTo, sliceOf, type Slice } from '../figures/slice.js';
import { HOUR_MS } from './history.js';
import { BASELINE_HOURS } from './window.js';
import { describeAlert, describeState, type AlertRow } from './wording.js';

export type StoredAlert = AlertRow & Pick<Alert, 'text'> & Pick<AlertState, 'state_text' | 'subject_name'>;

/** Reads the open alerts and then the ended ones, each newest first. An alert that names no model concerns each model, and so on. */
export async function readAlerts(
  store: Store,
  { judge = '', slice = new Map() }: { judge?: string; slice?: Slice } = {},
): Promise<StoredAlert[]> {
  const alerts = await select(
    store,
    "({judge:String} = '' OR judge = {judge:String}) AND ({app:String} = '' OR app = {app:String})",
    { judge, app: slice.get('app') ?? '' },
  );
  return alerts.filter((alert) =>
    [alert.slice, ...alert.successors].some((own) =>
      Object.entries(own).every(([name, value]) => (slice.get(name) ?? value) === value),
    ),
  );
}

export async function findAlert(store: Store, id: string): Promise<StoredAlert | undefined> {
  return (await select(store, 'alert_id = {id:String}', { id }))[0];
}

/** The alerts that have not been delivered to a channel, oldest first. The topic comes first, and `recovered` is for endings. */
export async function undelivered(
  store: Store,
  channel: 'topic' | 'webhook' | 'recovered',
): Promise<StoredAlert[]> {
  const alerts = await select(
    store,
    `alert_id NOT IN (SELECT alert_id FROM alert_deliveries WHERE channel = {channel:String})
     AND ({channel:String} != 'recovered' OR ended_at IS NOT NULL)
     AND ({channel:String} = 'topic' OR alert_id IN (SELECT alert_id FROM alert_deliveries WHERE channel = 'topic'))`,
    { channel },
  );
  return alerts.sort((a, b) => a.since.localeCompare(b.since));
}

async function select(store: Store, condition: string, parameters: Parameters): Promise<StoredAlert[]> {
  const rows = await store.rows<Omit<StoredAlert, 'text' | 'state_text'>>(
    `SELECT alerts.*, nullIf(name, '') AS subject_name FROM alerts
     LEFT JOIN (SELECT app AS of_app, subject, name FROM subjects) AS named ON of_app = app AND subject = slice['subject']
     WHERE ${condition} ORDER BY ended_at IS NULL DESC, since DESC, alert_id`,
    parameters,
  );
  const zone = (rows.length > 0 ? await weekTimezone(store) : undefined) ?? 'UTC';
  return rows.map((row) => ({
    ...row,
    text: describeAlert(row, zone),
    state_text: describeState(row, zone),
  }));
}

/** What the topic and the webhook get. Slack shows only `text`, so the link is in it. */
export function recordOf(alert: StoredAlert): Alert {
  const text = alert.url ? `${alert.text} ${alert.url}` : alert.text;
  const fields = Object.entries({ schema_version: SCHEMA_VERSION, ...alert, text });
  return Object.fromEntries(fields.filter(([name]) => name in alertSchema.shape)) as Alert;
}

/** The alert's sessions until it was noticed, and the baseline that they were compared with. */
export function sidesOf(
  alert: Pick<
    AlertRow,
    'judge' | 'app' | 'slice' | 'baseline_slice' | 'baseline_gaps' | 'since' | 'noticed_at'
  >,
): Sides {
  const inApp = (slice: Record<string, string>): Slice => sliceOf({ ...slice, app: alert.app });
  const since = Date.parse(alert.since);
  return {
    judge: alert.judge,
    before: {
      slice: inApp(alert.baseline_slice),
      from: since - BASELINE_HOURS * HOUR_MS,
      until: since,
      gaps: alert.baseline_gaps,
    },
    after: {
      slice: inApp(alert.slice),
      from: since,
      until: Math.ceil(Date.parse(alert.noticed_at) / PANE_MS) * PANE_MS,
    },
  };
}

/** The slices of the app's other incidents that were open during this one, unless one holds all of this one's sessions. */
export async function otherIncidents(
  store: Store,
  {
    alert_id,
    judge,
    app,
    slice,
    since,
    noticed_at,
  }: Pick<AlertRow, 'alert_id' | 'judge' | 'app' | 'slice' | 'since' | 'noticed_at'>,
): Promise<Slice[]> {
  return (await readAlerts(store, { judge, slice: sliceOf({ app }) }))
    .filter(
      (other) =>
        other.alert_id !== alert_id &&
        other.noticed_at <= noticed_at &&
        (other.ended_at ?? noticed_at) > since,
    )
    .flatMap((other) => [other.slice, ...other.successors].map(sliceOf))
    .filter((other) => !belongsTo(sliceOf(slice), other));
}

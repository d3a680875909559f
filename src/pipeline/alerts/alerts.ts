// Reads stored alerts, and puts them into words.
import { DateTime } from 'luxon';
import { alertSchema, type Alert } from '../../contract/alert.js';
import { SCHEMA_VERSION } from '../../contract/result.js';
import type { Parameters, Store } from '../../platform/store/store.js';
import { weekTimezone } from '../../platform/store/week-timezone.js';
import type { Sides } from '../figures/comparison.js';
import { describeSlice, sliceOf, type Slice } from '../figures/slice.js';
import { HOUR_MS } from './history.js';
import { BASELINE_HOURS } from './window.js';

const PANE_MS = HOUR_MS / 4;
/** If mix explains more of a change than this, the text gives the like-for-like figure too. */
const NOTABLE_MIX = 0.015;

/** A row of the `alerts` view. */
export type AlertRow = Omit<Alert, 'schema_version' | 'text' | 'app'> & {
  app: string;
  baseline_slice: Record<string, string>;
  baseline_gaps: number[][];
  recovered_at: string | null;
};
export type StoredAlert = AlertRow & Pick<Alert, 'text'>;

/** Reads the open alerts and then the recovered ones, each newest first. An alert that names no model concerns each model, and so on. */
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
    Object.entries(alert.slice).every(([name, value]) => (slice.get(name) ?? value) === value),
  );
}

export async function findAlert(store: Store, id: string): Promise<StoredAlert | undefined> {
  return (await select(store, 'alert_id = {id:String}', { id }))[0];
}

/** The alerts that have not been delivered to a channel, oldest first. For `recovered`, only those that have recovered. */
export async function undelivered(
  store: Store,
  channel: 'topic' | 'webhook' | 'recovered',
): Promise<StoredAlert[]> {
  const alerts = await select(
    store,
    `alert_id NOT IN (SELECT alert_id FROM alert_deliveries WHERE channel = {channel:String})
     AND ({channel:String} != 'recovered' OR recovered_at IS NOT NULL)`,
    { channel },
  );
  return alerts.sort((a, b) => a.since.localeCompare(b.since));
}

async function select(store: Store, condition: string, parameters: Parameters): Promise<StoredAlert[]> {
  const rows = await store.rows<AlertRow>(
    `SELECT * FROM alerts WHERE ${condition} ORDER BY recovered_at IS NULL DESC, since DESC, alert_id`,
    parameters,
  );
  const zone = rows.length > 0 ? await weekTimezone(store) : undefined;
  return rows.map((row) => ({ ...row, text: describe(row, zone ?? 'UTC') }));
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

function describe(alert: AlertRow, zone: string): string {
  const { baseline_mean, recent_mean, like_for_like, concerns } = alert;
  const percent = (share: number): string => `${Math.round(share * 100)}%`;
  const grew = concerns.map(
    ({ concern, before, after }) => `${concern} (${percent(before)} to ${percent(after)} of replies)`,
  );
  const mix = recent_mean - baseline_mean - (like_for_like ?? NaN);
  const since = DateTime.fromISO(alert.since, { zone, locale: 'en-GB' }).toFormat(
    "cccc HH:mm '('d LLLL, z')'",
  );
  const levels = `${recent_mean < baseline_mean ? 'fell' : 'went'} from ${baseline_mean.toFixed(2)} to ${recent_mean.toFixed(2)}`;
  return plainText(
    [
      `${subjectOf(alert, levels)}, since ${since}.`,
      Math.abs(mix) > NOTABLE_MIX ? `Like for like, it fell by ${(-(like_for_like ?? 0)).toFixed(2)}.` : [],
      grew.length > 0 ? `What grew: ${grew.join(', ')}.` : 'No one concern grew.',
    ]
      .flat()
      .join(' '),
  );
}

export function describeRecovery(alert: AlertRow): string {
  return plainText(
    `${subjectOf(alert, 'is no longer low')}. It is back near its baseline, or that traffic has stopped.`,
  );
}

function subjectOf({ metric, app, slice }: AlertRow, predicate: string): string {
  const where = describeSlice(slice);
  return `${metric.charAt(0).toUpperCase()}${metric.slice(1)} in ${app} ${predicate}${where && ` for ${where}`}`;
}

/** Producers choose the names in the text, and Slack would take `<!channel>` or `<url|words>` for markup. */
export function plainText(text: string): string {
  return text.replaceAll('<', '‹').replaceAll('>', '›');
}

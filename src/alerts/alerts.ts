import type { Alert } from '../contract/alert.js';
import { shortHash } from '../contract/ids.js';
import { SCHEMA_VERSION } from '../contract/result.js';
import { readQuery } from '../store/sql.js';
import type { Store } from '../store/store.js';
import { findDrop, type Drop, type Step } from './cusum.js';

const WATCHED_SERIES = readQuery('alerts/watched-series');
const CONCERNS_THAT_GREW = readQuery('alerts/concerns-that-grew');
const STEP_SECONDS = 900;

type AlertRow = Omit<Alert, 'schema_version' | 'text'>;
type Series = Pick<Alert, 'judge' | 'scope' | 'key'>;

const iso = (seconds: number): string => new Date(seconds * 1000).toISOString();

/** Stores an alert for each new regression. After an alert, the lower level becomes the series' baseline. */
export async function raiseAlerts(store: Store): Promise<void> {
  const all = await store.rows<Series & { weeks: Step[][]; last_since: number }>(WATCHED_SERIES);
  for (const { weeks, last_since, ...series } of all) {
    const from = (start: number): Step[][] => weeks.map((steps) => steps.filter(([time]) => time >= start));
    for (let drop = findDrop(from(last_since)); drop; drop = findDrop(from(drop.since))) {
      await store.insert('alert_rows', [await alertOf(store, series, drop)]);
    }
  }
}

async function alertOf(store: Store, series: Series, drop: Drop): Promise<AlertRow> {
  const { judge, scope, key } = series;
  const concerns = await store.rows<Alert['concerns'][number]>(CONCERNS_THAT_GREW, {
    judge,
    scope,
    key,
    from: drop.baselineFrom,
    since: drop.since,
    until: drop.noticedAt + STEP_SECONDS,
  });
  return {
    // The id uses only the week, so it stays the same if a rebuilt store estimates a slightly different start.
    alert_id: shortHash([judge, scope, key, Math.floor((drop.since / 86_400 + 3) / 7)]),
    ...series,
    metric: 'helpfulness',
    since: iso(drop.since),
    noticed_at: iso(drop.noticedAt),
    baseline_mean: +drop.baseline.mean.toFixed(6),
    baseline_sessions: drop.baseline.sessions,
    recent_mean: +drop.recent.mean.toFixed(6),
    recent_sessions: drop.recent.sessions,
    concerns,
    raised_at: new Date().toISOString(),
  };
}

/** Reads alerts, newest first. If `unsentTo` names a channel, only those not yet delivered to it. */
export async function readAlerts(store: Store, unsentTo = ''): Promise<Alert[]> {
  const rows = await store.rows<AlertRow>(
    `SELECT * FROM alerts WHERE alert_id NOT IN (SELECT alert_id FROM alert_deliveries WHERE channel = {unsentTo:String})
     ORDER BY since DESC, alert_id LIMIT 200`,
    { unsentTo },
  );
  return rows.map((row) => ({ schema_version: SCHEMA_VERSION, ...row, text: describe(row) }));
}

function describe({ scope, key, since, baseline_mean, recent_mean, concerns }: AlertRow): string {
  const percent = (share: number): string => `${Math.round(share * 100)}%`;
  const grew = concerns.map(
    ({ concern, before, after }) => `${concern} (${percent(before)} to ${percent(after)} of replies)`,
  );
  return (
    `Helpfulness of ${scope} ${key} fell from ${baseline_mean.toFixed(2)} to ${recent_mean.toFixed(2)}, ` +
    `from about ${since.slice(0, 16).replace('T', ' ')} UTC. ${grew.length > 0 ? `What grew: ${grew.join(', ')}.` : 'No one concern grew.'}`
  );
}

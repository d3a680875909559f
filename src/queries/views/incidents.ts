import { DAY_MS } from '../../contract/week.js';
import { readAlerts, sidesOf, type StoredAlert } from '../../pipeline/alerts/alerts.js';
import { paneMetric } from '../../pipeline/figures/compare.js';
import { parametersOf, WITH_REPLIES_IN_SLICE } from '../../pipeline/figures/selection.js';
import { readQuery } from '../../platform/store/sql.js';
import type { Store } from '../../platform/store/store.js';
import type { Incident } from './responses.js';

const INCIDENT_DAYS = readQuery('queries/sql/incident-days');
const LESSON_OF_ALERT = WITH_REPLIES_IN_SLICE + readQuery('queries/sql/lesson-of-alert');

/** Only this many incidents get a chart and a lesson, which take two queries each. */
const IN_DETAIL = 4;
const MAX_RECOVERED = 5;
const DAYS_AFTER_RECOVERY = 7;

/** What a view is limited to. An empty app or model stands for all. */
export type Scope = Record<'judge' | 'app' | 'model', string>;

export function alertsIn(store: Store, { judge, ...scope }: Scope): Promise<StoredAlert[]> {
  return readAlerts(store, { judge, slice: new Map(Object.entries(scope).filter(([, value]) => value)) });
}

export async function readIncidents(store: Store, scope: Scope): Promise<Incident[]> {
  const alerts = await alertsIn(store, scope);
  const open = alerts.filter(({ recovered_at }) => recovered_at === null).length;
  const incidents: Incident[] = [];
  for (const [at, alert] of alerts.slice(0, open + MAX_RECOVERED).entries()) {
    const details = at < IN_DETAIL && {
      lesson: await lessonOf(store, alert),
      days: await daysOf(store, alert),
    };
    incidents.push({ ...alert, lesson: null, days: [], ...details });
  }
  return incidents;
}

function daysOf(store: Store, alert: StoredAlert): Promise<Incident['days']> {
  const { before, after } = sidesOf(alert);
  const until =
    alert.recovered_at === null ? Date.now() : Date.parse(alert.recovered_at) + DAYS_AFTER_RECOVERY * DAY_MS;
  return store.rows(INCIDENT_DAYS, {
    ...parametersOf(alert.judge, { ...before, until: Math.max(until, after.until) }),
    app: alert.app,
    metric: paneMetric(alert.metric),
    since: Math.floor(after.from / 1000),
    baseline: JSON.stringify(alert.baseline_slice),
    slice: JSON.stringify(alert.slice),
  });
}

/** The commonest lesson among the replies behind an alert. */
async function lessonOf(store: Store, alert: StoredAlert): Promise<string | null> {
  const [row] = await store.rows<{ reusable_lesson: string }>(LESSON_OF_ALERT, {
    ...parametersOf(alert.judge, sidesOf(alert).after),
    concern: alert.concerns[0]?.concern ?? '',
  });
  return row?.reusable_lesson ?? null;
}

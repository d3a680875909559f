import { sum } from 'simple-statistics';
import { DAY_MS } from '../../contract/week.js';
import { readAlerts, sidesOf, type StoredAlert } from '../../pipeline/alerts/alerts.js';
import { paneMetric } from '../../pipeline/figures/metric.js';
import { parametersOf, sessionsByDay, WITH_REPLIES_IN_SLICE } from '../../pipeline/figures/selection.js';
import { sliceOf } from '../../pipeline/figures/slice.js';
import { byGroup } from '../../platform/runtime/groups.js';
import { readQuery } from '../../platform/store/sql.js';
import type { Store } from '../../platform/store/store.js';
import type { Incident } from './responses.js';

const LESSON_OF_ALERT = WITH_REPLIES_IN_SLICE + readQuery('queries/sql/lesson-of-alert');

/** Only this many incidents get a chart and a lesson, which take two queries each. */
const IN_DETAIL = 4;
const MAX_ENDED = 5;
const DAYS_AFTER_END = 7;

/** What a view is limited to. An empty app or model stands for all. */
export type Scope = Record<'judge' | 'app' | 'model', string>;

/** An alert that names no model concerns each model that its app has used. */
export async function alertsIn(store: Store, { judge, ...scope }: Scope): Promise<StoredAlert[]> {
  const alerts = await readAlerts(store, {
    judge,
    slice: new Map(Object.entries(scope).filter(([, value]) => value)),
  });
  if (!scope.model) return alerts;
  const using = await store.rows<{ app: string }>(
    'SELECT DISTINCT app FROM weekly_metrics_by_app_and_model WHERE model = {model:String}',
    scope,
  );
  return alerts.filter((alert) => using.some(({ app }) => app === alert.app));
}

export async function readIncidents(store: Store, scope: Scope): Promise<Incident[]> {
  const alerts = await alertsIn(store, scope);
  const open = alerts.filter(({ ended_at }) => ended_at === null).length;
  const incidents: Incident[] = [];
  for (const [at, alert] of alerts.slice(0, open + MAX_ENDED).entries()) {
    const details = at < IN_DETAIL && {
      lesson: await lessonOf(store, alert),
      days: await daysOf(store, alert),
    };
    incidents.push({ ...alert, lesson: null, days: [], ...details });
  }
  return incidents;
}

/** The baseline's days, and then those of the alert's slice and its successors together. */
async function daysOf(store: Store, alert: StoredAlert): Promise<Incident['days']> {
  const { before, after } = sidesOf(alert);
  const end = alert.ended_at === null ? Date.now() : Date.parse(alert.ended_at) + DAYS_AFTER_END * DAY_MS;
  const selections = [alert.slice, ...alert.successors].map((slice) => ({
    slice: sliceOf({ ...slice, app: alert.app }),
    from: after.from,
    until: Math.max(end, after.until),
  }));
  const days = [];
  for (const selection of [before, ...selections])
    days.push(
      ...(await sessionsByDay(store, alert.judge, selection, {
        metric: paneMetric(alert),
        origin: after.from,
      })),
    );
  return byGroup(
    days.sort((a, b) => a.start - b.start),
    ({ start }) => String(start),
  ).map((parts) => {
    const sessions = sum(parts.map((part) => part.sessions));
    return { start: parts[0]?.start ?? 0, mean: sum(parts.map(({ total }) => total)) / sessions, sessions };
  });
}

/** The commonest lesson among the replies behind an alert. */
async function lessonOf(store: Store, alert: StoredAlert): Promise<string | null> {
  const [row] = await store.rows<{ reusable_lesson: string }>(LESSON_OF_ALERT, {
    ...parametersOf(alert.judge, sidesOf(alert).after),
    concern: (!alert.of_sessions && alert.concerns[0]?.concern) || '',
  });
  return row?.reusable_lesson ?? null;
}

import { shortHash } from '../../contract/ids.js';
import type { Store } from '../../platform/store/store.js';
import { differenceOf, loadComparison } from '../figures/comparison.js';
import { FAILURE_SHARE, isOfSessions, publicMetric } from '../figures/metric.js';
import { belongsTo, recordOf } from '../figures/slice.js';
import { whatGrew } from '../figures/what-grew.js';
import { otherIncidents, sidesOf } from './alerts.js';
import type { Series } from './histories.js';
import { DAY, HOUR_MS } from './history.js';
import { hoursSetAside, noticedBefore, type Incident } from './incident.js';
import type { AlertRow } from './wording.js';

export const timeOfHour = (hour: number): string => new Date(hour * HOUR_MS).toISOString();

/**
 * Stores an incident's alert, with the figures that `compare --alert` gives. Returns its id, or undefined if the incident's
 * sessions have been erased in the meantime, or another process has just stored the same alert.
 */
export async function raise(
  store: Store,
  { judge, app, history }: Series,
  incident: Incident,
  incidents: readonly Incident[],
  dashboardUrl: string,
): Promise<string | undefined> {
  const model = incident.slice.get('model');
  const alert = {
    judge,
    app,
    scope: model === undefined ? ('app' as const) : ('model' as const),
    key: model ?? app,
    metric: publicMetric(incident.metric, history.allMetrics),
    of_sessions: isOfSessions(incident.metric),
    slice: recordOf(incident.slice),
    baseline_slice: recordOf(incident.baselineSlice),
    baseline_gaps: noticedBefore(incident, incidents)
      .filter(({ slice, successors }) =>
        [slice, ...successors].some((one) => belongsTo(incident.baselineSlice, one)),
      )
      .map((earlier) => hoursSetAside(earlier, incident.noticedAt))
      .map(({ from, until }) => [from * 3600, until * 3600]),
    since: timeOfHour(incident.since),
    noticed_at: timeOfHour(incident.noticedAt),
  };
  const comparison = await loadComparison(store, sidesOf(alert));
  if ('refusal' in comparison) return undefined;
  const samples = comparison.metrics.get(incident.metric);
  const alert_id = await freeId(store, alert, incident);
  if (!samples || alert_id === undefined) return undefined;

  const { before, after, likeForLike: change, weight } = differenceOf(comparison, ...samples);
  const others = await otherIncidents(store, { ...alert, alert_id });
  const { causes, ...ofReplies } = await whatGrew(store, comparison, others);
  const { concerns } = alert.of_sessions
    ? await whatGrew(store, comparison, others, incident.metric)
    : ofReplies;
  const row = {
    ...alert,
    alert_id,
    baseline_mean: +before.mean.toFixed(6),
    baseline_sessions: before.sessions,
    recent_mean: +after.mean.toFixed(6),
    recent_sessions: after.sessions,
    like_for_like: comparison.comparable && weight > 0 ? +change.toFixed(6) : null,
    concerns: concerns.map(({ concern, before, after }) => ({ concern, before, after })),
    causes: causes.filter(({ kind }) => kind !== 'failure' || incident.metric === FAILURE_SHARE),
    url: `${dashboardUrl.replace(/\/$/, '')}/?alert=${alert_id}${alert.of_sessions ? '&list=sessions' : ''}`,
    raised_at: new Date().toISOString(),
  };
  await store.insert('alert_rows', [row]);
  return alert_id;
}

/**
 * The id uses only the week, so it stays the same if a rebuilt store estimates a slightly different start. For a
 * whole app's helpfulness it is the id that earlier releases gave. A second incident in one week gets a number.
 */
async function freeId(
  store: Store,
  {
    judge,
    app,
    scope,
    key,
    metric,
    slice,
  }: Pick<AlertRow, 'judge' | 'app' | 'scope' | 'key' | 'metric' | 'slice'>,
  { since, slice: conditions }: Incident,
): Promise<string | undefined> {
  const parts: unknown[] = [judge, scope, key, Math.floor((since / DAY + 3) / 7)];
  if (metric !== 'helpfulness' || conditions.size > 0) parts.push(app, metric, slice);
  for (let number = 1; ; number++) {
    const id = shortHash(number === 1 ? parts : [...parts, number]);
    const [taken] = await store.rows<{ since: string }>(
      'SELECT since FROM alerts WHERE alert_id = {id:String}',
      { id },
    );
    if (!taken) return id;
    if (Date.parse(taken.since) === since * HOUR_MS) return undefined;
  }
}

// Which judge, slice and time a list of replies or sessions covers.
import { z } from 'zod';
import { alertSchema, alertStateSchema } from '../contract/alert.js';
import type { Calendar } from '../contract/week.js';
import { describeSliceOf } from '../pipeline/alerts/wording.js';
import { ALL_TIME, parametersOf, type Selection } from '../pipeline/figures/selection.js';
import type { Parameters, Store } from '../platform/store/store.js';
import { conditionsOf, latestPeriod, periodOf } from './parameters.js';
import { requireAlert } from './questions/alerts.js';

export const scopeSchema = z.object({
  judge: z.string(),
  metric: z.string(),
  default_from: z.iso.date().nullable().describe('The first day, if none was asked for.'),
  alert: alertSchema
    .pick({ text: true, since: true, concerns: true, metric: true, of_sessions: true })
    .extend(alertStateSchema.pick({ ended_at: true, state_text: true }).shape)
    .nullable(),
});
type Scope = z.infer<typeof scopeSchema> & { selection: Selection; notes: string[] };

/** An alert sets the judge, the app and the time, which is from the start of the incident to its end. */
export async function scopeOf(
  store: Store,
  filters: Partial<Record<'alert' | 'app' | 'judge' | 'from' | 'to' | 'metric', string>> & {
    where: string[];
  },
  calendar: Calendar,
  listed: 'replies' | 'sessions',
): Promise<Scope> {
  const { metric, to } = filters;
  const slice = conditionsOf(filters);
  if (filters.alert !== undefined) {
    const alert = await requireAlert(store, filters.alert, [filters.app, filters.judge, filters.from, to]);
    const { judge, text, since, ended_at, state_text, concerns, successors, of_sessions } = alert;
    const until = ended_at === null ? ALL_TIME.until : Date.parse(ended_at);
    const fits = (one: Record<string, string>): boolean =>
      [...slice].every(([name, value]) => (one[name] ?? value) === value);
    const own = [alert.slice, ...successors].find(fits) ?? alert.slice;
    const where = [...filters.where, ...Object.entries(own).map((condition) => condition.join('='))];
    return {
      selection: { slice: conditionsOf({ app: alert.app, where }), from: Date.parse(since), until },
      judge,
      metric: metric ?? (of_sessions ? 'helpfulness' : alert.metric),
      alert: { text, since, ended_at, state_text, concerns, of_sessions, metric: alert.metric },
      default_from: null,
      notes: [
        successors.length > 0
          ? `These are the ${listed} of ${describeSliceOf(alert, own)}. A condition on the model or version gives those of its successors.`
          : [],
        of_sessions && listed === 'replies'
          ? 'This alert is about whole sessions, whose replies may each look fine. `sessions` lists them.'
          : [],
      ].flat(),
    };
  }
  const app = slice.get('app');
  const [judge = '', ...others] =
    filters.judge === undefined
      ? await judgesOf(store, { slice, ...periodOf(filters, calendar) }, listed)
      : [filters.judge];
  const from = filters.from ?? (await latestPeriod(store, calendar, { judge, app, to }));
  return {
    selection: { slice, ...periodOf({ from }, calendar), until: periodOf(filters, calendar).until },
    judge,
    metric: metric ?? 'helpfulness',
    alert: null,
    default_from: filters.from ? null : from,
    notes:
      others.length > 0
        ? [`Only the ${listed} that ${judge} judged are listed. Earlier judges include ${others.join(', ')}.`]
        : [],
  };
}

/** Only the conditions that were asked for go into a query, so that it reads no other columns. */
export function conditionsAsked(
  conditions: Record<string, string>,
  filters: Record<string, unknown>,
): { where: string; values: Parameters } {
  const asked = Object.entries(conditions).filter(([key]) => filters[key] !== undefined);
  return {
    where: ['true', ...asked.map(([, sql]) => sql)].join(' AND '),
    values: Object.fromEntries(asked.map(([key]) => [key, filters[key] as string | number])),
  };
}

/** The judges of an app's replies or sessions in a period, the one with the latest verdict first. */
async function judgesOf(
  store: Store,
  selection: Selection,
  listed: 'replies' | 'sessions',
): Promise<string[]> {
  const rows = await store.rows<{ judge: string }>(
    `SELECT judge FROM ${listed === 'replies' ? 'reflection_rows' : '(SELECT *, judged_at AS reflected_at FROM sessions_as_replies)'}
     WHERE ({app:String} = '' OR app = {app:String})
       AND occurred_at >= toDateTime({start:UInt32}, 'UTC') AND occurred_at < toDateTime({stop:UInt32}, 'UTC')
     GROUP BY judge ORDER BY max(reflected_at) DESC, judge LIMIT 5`,
    { ...parametersOf('', selection), app: selection.slice.get('app') ?? '' },
  );
  return rows.map(({ judge }) => judge);
}

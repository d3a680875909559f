import { z } from 'zod';
import { addDays, type Calendar } from '../../contract/week.js';
import type { Replies, ReplyRow } from '../../dashboard/responses.js';
import { findAlert, sidesOf } from '../../pipeline/alerts/alerts.js';
import { BadComparison, conditionsOf, timeOf } from '../../pipeline/alerts/compare-request.js';
import { paneMetric } from '../../pipeline/figures/compare.js';
import {
  ALL_TIME,
  parametersOf,
  WITH_REPLIES_IN_SLICE,
  type Selection,
} from '../../pipeline/figures/selection.js';
import { clickHouseErrorOf } from '../../platform/store/errors.js';
import { readQuery } from '../../platform/store/sql.js';
import type { Store } from '../../platform/store/store.js';
import { name } from '../api.js';

const REPLY_ROWS = readQuery('http/views/sql/reply-rows');
const CONCERNS = readQuery('http/views/sql/concerns');

const PAGE = 25;
const DEFAULT_DAYS = 14;
/** On an embedded store, recalls wait for this query. */
const MAX_SECONDS = 10;

const text = z.string().max(1000);
const score = z.coerce.number().min(0).max(1).optional();
export const REPLY_FILTERS = {
  judge: text,
  alert: name.optional(),
  app: name.optional(),
  where: z.array(text).max(20),
  from: text.optional(),
  to: text.optional(),
  metric: name.optional(),
  outcome: z.enum(['completed', 'failed', 'skipped']).default('completed'),
  reason: text.optional(),
  concern: text.optional(),
  min: score,
  max: score,
  thumb: z.enum(['up', 'down']).optional(),
  q: text.optional(),
  sort: z.enum(['lowest', 'highest', 'newest']).default('lowest'),
};
type Filters = z.infer<z.ZodObject<typeof REPLY_FILTERS>> & { offset: number };

/** Only the conditions that were asked for go into the query, so that it reads no other columns. */
const CONDITIONS = {
  reason: 'reason = {reason:String}',
  concern: 'has(concerns, {concern:String})',
  min: 'score >= {min:Float64}',
  max: 'score <= {max:Float64}',
  thumb: `(app, event_id) IN (SELECT app, event_id FROM feedback WHERE kind = 'thumb' AND helpfulness = ({thumb:String} = 'up'))`,
  q: `(positionCaseInsensitiveUTF8(input_text, {q:String}) > 0 OR positionCaseInsensitiveUTF8(output_text, {q:String}) > 0
       OR event_id = {q:String} OR session_id = {q:String} OR user_id = {q:String})`,
};
const ORDERS = {
  // Under an alert, the replies with the concern that grew come first.
  lowest: 'has(concerns, {grown:String}) DESC, score, occurred_at DESC',
  highest: 'score DESC, occurred_at DESC',
  newest: 'occurred_at DESC',
};

type Scope = Pick<Replies, 'judge' | 'metric' | 'alert' | 'default_from'> & { selection: Selection };

export async function readReplies(store: Store, filters: Filters, calendar: Calendar): Promise<Replies> {
  const { selection, ...scope } = await scopeOf(store, filters, calendar);
  const { outcome, sort, offset } = filters;
  const asked = (Object.keys(CONDITIONS) as (keyof typeof CONDITIONS)[]).filter(
    (key) => filters[key] !== undefined,
  );
  const found = await store
    .rows<{ day: string; app: string; event_id: string; score: number | null; total: number }>(
      `${WITH_REPLIES_IN_SLICE} SELECT toDate(occurred_at) AS day, app, event_id, score, count() OVER () AS total
       FROM replies_in_slice WHERE ${['true', ...asked.map((key) => CONDITIONS[key])].join(' AND ')}
       ORDER BY ${ORDERS[sort]}, app, event_id LIMIT ${PAGE} OFFSET {offset:UInt32} SETTINGS max_execution_time = ${MAX_SECONDS}`,
      {
        ...parametersOf(scope.judge, selection),
        ...Object.fromEntries(asked.map((key) => [key, filters[key] ?? ''])),
        type: `reflection_${outcome}`,
        metric: paneMetric(scope.metric),
        grown: scope.alert?.concerns[0]?.concern ?? '',
        offset,
      },
    )
    .catch((error: unknown) => {
      if (clickHouseErrorOf((error as Error).cause)?.type !== 'TIMEOUT_EXCEEDED') throw error;
      throw new BadComparison(`The search took more than ${MAX_SECONDS} seconds. Choose fewer days.`);
    });
  const details = await store.rows<Omit<ReplyRow, 'score'>>(REPLY_ROWS, {
    judge: scope.judge,
    keys: JSON.stringify(found.map(({ day, app, event_id }) => [day, app, event_id])),
  });
  const concerns = await store.rows<{ concern: string }>(CONCERNS, parametersOf(scope.judge, selection));
  const total = found[0]?.total ?? 0;
  return {
    ...scope,
    rows: found.flatMap(({ app, event_id, score }) => {
      const row = details.find((one) => one.app === app && one.event_id === event_id);
      return row ? { ...row, score } : [];
    }),
    total,
    next_offset: offset + PAGE < total ? offset + PAGE : null,
    concerns: concerns.map(({ concern }) => concern),
  };
}

/** An alert sets the judge, the app and the time, which is from the start of the incident to its end. */
async function scopeOf(store: Store, filters: Filters, calendar: Calendar): Promise<Scope> {
  const { judge, app, where, metric, to } = filters;
  if (filters.alert !== undefined) {
    const alert = await findAlert(store, filters.alert);
    if (!alert) throw new BadComparison(`No alert has the id ${filters.alert}.`);
    const { text, since, recovered_at, concerns } = alert;
    const { slice, from } = sidesOf(alert).after;
    const until = recovered_at === null ? ALL_TIME.until : Date.parse(recovered_at);
    return {
      selection: { slice: new Map([...conditionsOf(where), ...slice]), from, until },
      judge: alert.judge,
      metric: metric ?? alert.metric,
      alert: { text, since, recovered_at, concerns },
      default_from: null,
    };
  }
  const from =
    filters.from ??
    addDays(await latestDay(store, judge, app, to ?? calendar.dayOf(Date.now())), 1 - DEFAULT_DAYS);
  const selection = {
    slice: conditionsOf(app === undefined ? where : [...where, `app=${app}`]),
    from: timeOf(from, calendar),
    until: to === undefined ? ALL_TIME.until : timeOf(to, calendar, 'end'),
  };
  if (selection.from >= selection.until) throw new BadComparison('“From” must not be later than “To”.');
  return {
    selection,
    judge,
    metric: metric ?? 'helpfulness',
    alert: null,
    default_from: filters.from ? null : from,
  };
}

/** The latest day with traffic, up to `limit` if there is one by then. */
async function latestDay(
  store: Store,
  judge: string,
  app: string | undefined,
  limit: string,
): Promise<string> {
  const { latest } = await store.row<{ latest: string }>(
    `SELECT coalesce(maxOrNullIf(day, toString(day) <= {limit:String}), minOrNull(day), today()) AS latest
     FROM daily_metrics_by_app WHERE judge = {judge:String} AND ({app:String} = '' OR app = {app:String})`,
    { judge, app: app ?? '', limit },
  );
  return latest;
}

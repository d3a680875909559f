import { z } from 'zod';
import { CAUSES, sessionSchema, SIGNALS } from '../../contract/session.js';
import { RESOLUTION } from '../../pipeline/figures/metric.js';
import { parametersOf, withSubjects } from '../../pipeline/figures/selection.js';
import { asJsonLists } from '../../platform/store/sql.js';
import { FILTERS, name, text } from '../parameters.js';
import { defineQuestion } from '../question.js';
import { conditionsAsked, scopeOf, scopeSchema } from '../scope.js';

const score = z.number().min(0).max(1).optional();

const row = sessionSchema.omit({ schema_version: true }).extend({
  subject: z.string().nullable(),
  subject_name: z.string().nullable(),
  request: z.string().nullable().describe('The first 200 characters of its first request.'),
});

export const SESSION_FILTERS = {
  cause: z.enum(CAUSES).optional().describe('Only sessions that went badly for this reason.'),
  signal: z
    .enum([...SIGNALS, 'any'])
    .optional()
    .describe('Only sessions with this signal.'),
};
export const SESSION_CONDITIONS = {
  cause: 'cause = {cause:String}',
  signal: "if({signal:String} = 'any', notEmpty(signals), has(signals, {signal:String}))",
  min: 'resolution >= {min:Float64}',
  max: 'resolution <= {max:Float64}',
};
const ORDERS = {
  lowest: 'resolution, length(signals) DESC, ended_at DESC',
  highest: 'resolution DESC, length(signals), ended_at DESC',
  newest: 'ended_at DESC',
};

export default defineQuestion({
  name: 'sessions',
  description:
    'Whole conversations that have ended, each with its verdict: whether the user got what they came for, why not, and signals such as a repeated request. ' +
    "By default, the least resolved of the latest 14 days with traffic. Use it to explain an alert on resolution or struggle. Pass a row's last_event_id to session for the text.",
  input: {
    alert: name
      .optional()
      .describe('Only the sessions behind the alert with this alert_id, from its start to its end.'),
    ...FILTERS,
    judge: text.optional().describe("Use this judge's verdicts, and not the latest one's."),
    ...SESSION_FILTERS,
    min: score.describe('Only resolutions from this one.'),
    max: score.describe('Only resolutions up to this one.'),
    sort: z.enum(['lowest', 'highest', 'newest']).default('lowest').describe('Which sessions come first.'),
  },
  output: {
    rows: z.array(row),
    total: z.int().describe('The number of sessions that match.'),
    ...scopeSchema.omit({ metric: true }).shape,
  },
  async answer({ store, calendar, settings }, filters, { limit, offset }) {
    const { selection, metric, ...scope } = await scopeOf(store, filters, calendar, 'sessions');
    const { where, values } = conditionsAsked(SESSION_CONDITIONS, filters);
    const found = await store.rows<
      Omit<z.infer<typeof row>, 'request'> & { total: number; first_event_id: string; first_day: string }
    >(
      withSubjects(`SELECT listed.* REPLACE (nullIf(listed.subject, '') AS subject), nullIf(named.name, '') AS subject_name FROM (
         SELECT *, count() OVER () AS total FROM replies_with_subjects WHERE ${where}
         ORDER BY ${ORDERS[filters.sort]}, verdict_id LIMIT {limit:UInt32} OFFSET {offset:UInt32}
       ) AS listed LEFT JOIN (SELECT app AS of_app, subject AS id, name FROM subjects) AS named ON of_app = listed.app AND id = listed.subject
       ORDER BY ${ORDERS[filters.sort]}, verdict_id`),
      {
        ...parametersOf(scope.judge, selection, RESOLUTION),
        ...values,
        limit,
        offset,
      },
    );
    const requests = new Map<string, string | null>();
    for (const keys of asJsonLists(
      found.map(({ first_day, app, first_event_id }) => JSON.stringify([first_day, app, first_event_id])),
    ))
      for (const { key, request } of await store.rows<{ key: [string, string]; request: string | null }>(
        `SELECT [toString(app), event_id] AS key, leftUTF8(input_text, 200) AS request FROM reflection_rows WHERE input_text IS NOT NULL AND (toDate(occurred_at), app, event_id) IN (
           SELECT JSONExtract(arrayJoin(JSONExtract({keys:String}, 'Array(String)')), 'Tuple(Date, String, String)'))`,
        { keys },
      ))
        requests.set(JSON.stringify(key), request);
    const total = found[0]?.total ?? 0;
    return {
      rows: found.map((one) =>
        row.parse({ ...one, request: requests.get(JSON.stringify([one.app, one.first_event_id])) ?? null }),
      ),
      total,
      next_offset: offset + limit < total ? offset + limit : null,
      ...scope,
      why_empty:
        settings.SESSION_IDLE_MINUTES === 'off' || !settings.KEEP_TEXT
          ? 'No session matches. Sessions get no verdict under SESSION_IDLE_MINUTES=off or KEEP_TEXT=false.'
          : `No session matches${scope.default_from ? ` since ${scope.default_from}` : ''}. Only events with a session_id get a verdict, once their session has ended.`,
    };
  },
});

import { z } from 'zod';
import { resultSchema } from '../../contract/result.js';
import { FAILURE_SHARE, paneMetric } from '../../pipeline/figures/metric.js';
import { parametersOf, WITH_REPLIES_IN_SLICE } from '../../pipeline/figures/selection.js';
import { UsageError } from '../../platform/runtime/errors.js';
import { clickHouseErrorOf } from '../../platform/store/errors.js';
import { readQuery } from '../../platform/store/sql.js';
import type { Store } from '../../platform/store/store.js';
import { FILTERS, name, text } from '../parameters.js';
import { defineQuestion } from '../question.js';
import { conditionsAsked, scopeOf, scopeSchema } from '../scope.js';

const REPLY_ROWS = readQuery('queries/sql/reply-rows');
const CONCERNS = readQuery('queries/sql/concerns');

/** On an embedded store, other requests wait for this query. */
const MAX_SECONDS = 10;
const MAX_WORDS = 50;

const score = z.number().min(0).max(1).optional();
export const REPLY_FILTERS = {
  alert: name
    .optional()
    .describe('Only the replies behind the alert with this alert_id, from its start to its end.'),
  ...FILTERS,
  judge: text.optional().describe("Use this judge's scores, and not the latest one's."),
  metric: name
    .optional()
    .describe("The score to show, sort and filter by: helpfulness, clarity or a criterion's name."),
  outcome: z
    .enum(['completed', 'failed', 'skipped'])
    .optional()
    .describe('What became of judging the reply. The default is completed, or failed for failure_share.'),
  reason: text.optional().describe('Only replies that failed or were skipped for this reason.'),
  concern: text.optional().describe('Only replies with this concern, such as cut_off.'),
  min: score.describe('Only scores from this one.'),
  max: score.describe('Only scores up to this one.'),
  thumb: z.enum(['up', 'down']).optional().describe('Only replies that a user gave this thumb.'),
  q: text
    .optional()
    .describe(
      'Only replies whose request or text holds each of these words, or at any time those whose event, session or user has this id.',
    ),
};

const row = resultSchema
  .pick({
    event_id: true,
    app: true,
    model: true,
    version: true,
    tags: true,
    occurred_at: true,
    concerns: true,
    reason: true,
  })
  .extend({
    score: z.number().nullable(),
    request: z.string().nullable(),
    reply: z.string().nullable(),
    thumb: z.number().nullable(),
  });

const CONDITIONS = {
  reason: 'reason = {reason:String}',
  concern: 'has(concerns, {concern:String})',
  min: 'score >= {min:Float64}',
  max: 'score <= {max:Float64}',
  thumb: `(app, event_id) IN (SELECT app, event_id FROM feedback WHERE kind = 'thumb' AND helpfulness = ({thumb:String} = 'up'))`,
};
const HAS_ID = '(event_id = {q:String} OR session_id = {q:String} OR user_id = {q:String})';

/** `q` is an id if some reply has it. Otherwise each of its words must stand in the request or the reply. */
export async function conditionsOnReplies(
  store: Store,
  filters: { q?: string; app?: string },
): Promise<ReturnType<typeof conditionsAsked> & { isId: boolean }> {
  const { where, values } = conditionsAsked(CONDITIONS, filters);
  const [q, app] = [filters.q?.trim() ?? '', filters.app ?? ''];
  if (q === '') return { where, values, isId: false };
  const named = await store.rows(
    `SELECT 1 FROM reflection_rows WHERE ${HAS_ID} AND ({app:String} = '' OR app = {app:String}) LIMIT 1`,
    { q, app },
  );
  if (named.length > 0) return { where: `${where} AND ${HAS_ID}`, values: { ...values, q }, isId: true };

  const words = [...new Set(q.split(/\s+/))];
  if (words.length > MAX_WORDS) throw new UsageError(`q must have at most ${MAX_WORDS} words.`);
  const conditions = words.map((word, at) => {
    // Ignoring the case of ASCII letters alone is much quicker. In other scripts, a letter can have two small forms.
    const isAscii = /^[ -~]*$/.test(word);
    const forms = isAscii ? [word] : [...new Set([word.toLowerCase(), word.toUpperCase()])];
    const found = forms.flatMap((form, n) => {
      values[`word_${at}_${n}`] = form;
      const parameter = `{word_${at}_${n}:String}`;
      return ['input_text', 'output_text'].map((column) =>
        isAscii
          ? `position(lower(${column}), lower(${parameter})) > 0`
          : `positionCaseInsensitiveUTF8(${column}, ${parameter}) > 0`,
      );
    });
    return `(${found.join(' OR ')})`;
  });
  return { where: [where, ...conditions].join(' AND '), values, isId: false };
}

const ORDERS = {
  // Under an alert, the replies with the concern that grew come first.
  lowest: 'has(concerns, {grown:String}) DESC, score, occurred_at DESC',
  highest: 'score DESC, occurred_at DESC',
  newest: 'occurred_at DESC',
};

export default defineQuestion({
  name: 'replies',
  description:
    'Judged replies, by default the lowest scores of the latest 14 days with traffic, each with its concerns and the first 200 characters of ' +
    "its request and reply. Use it to find examples of a problem, or the replies behind an alert. Pass a row's event_id to session for the whole text.",
  input: {
    ...REPLY_FILTERS,
    sort: z.enum(['lowest', 'highest', 'newest']).default('lowest').describe('Which replies come first.'),
  },
  output: {
    rows: z.array(row),
    total: z.int().describe('The number of replies that match.'),
    concerns: z
      .array(z.string())
      .describe('The concerns that the judge raised in this period, the commonest first.'),
    ...scopeSchema.shape,
  },
  async answer({ store, calendar }, filters, { limit, offset }) {
    const { where, values, isId } = await conditionsOnReplies(store, filters);
    const anyTime = isId && filters.alert === undefined && { from: filters.from ?? '2000-01-01' };
    const { selection, ...scope } = await scopeOf(store, { ...filters, ...anyTime }, calendar, 'replies');
    if (isId) scope.notes.push('That is the id of an event, a session or a user, so these are its replies.');
    const { outcome = scope.metric === FAILURE_SHARE ? 'failed' : 'completed', sort } = filters;
    const found = await store
      .rows<{ day: string; app: string; event_id: string; score: number | null; total: number }>(
        `${WITH_REPLIES_IN_SLICE} SELECT toDate(occurred_at) AS day, app, event_id, score, count() OVER () AS total
         FROM replies_in_slice WHERE ${where}
         ORDER BY ${ORDERS[sort]}, app, event_id LIMIT {limit:UInt32} OFFSET {offset:UInt32} SETTINGS max_execution_time = ${MAX_SECONDS}`,
        {
          ...parametersOf(scope.judge, selection),
          ...values,
          type: isId && !filters.outcome ? 'any' : `reflection_${outcome}`,
          metric: paneMetric(scope),
          grown: scope.alert?.concerns[0]?.concern ?? '',
          limit,
          offset,
        },
      )
      .catch((error: unknown) => {
        if (clickHouseErrorOf((error as Error).cause)?.type !== 'TIMEOUT_EXCEEDED') throw error;
        throw new UsageError(`The search took more than ${MAX_SECONDS} seconds. Choose fewer days.`);
      });
    const details = await store.rows<Omit<z.infer<typeof row>, 'score'>>(REPLY_ROWS, {
      judge: scope.judge,
      keys: JSON.stringify(found.map(({ day, app, event_id }) => [day, app, event_id])),
    });
    const concerns = await store.rows<{ concern: string }>(CONCERNS, parametersOf(scope.judge, selection));
    const total = found[0]?.total ?? 0;
    if (outcome === 'completed' && !isId && found[0]?.score === null)
      scope.notes.push(`These replies have no score for ${scope.metric}.`);
    return {
      rows: found.flatMap(({ app, event_id, score }) => {
        const detail = details.find((one) => one.app === app && one.event_id === event_id);
        return detail ? { ...detail, score } : [];
      }),
      total,
      next_offset: offset + limit < total ? offset + limit : null,
      concerns: concerns.map(({ concern }) => concern),
      ...scope,
      why_empty: `No reply matches${scope.default_from ? ` since ${scope.default_from}` : ''}. Try an earlier day or fewer filters.`,
    };
  },
});

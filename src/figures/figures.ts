// The SQL that turns a week's reflections into figures.

import { addDays } from '../contract/week.js';

/** For OF_WEEK. In any zone, the week lies within these UTC days. */
export function weekParameters(week: string): Record<'week' | 'firstDay' | 'lastDay', string> {
  return { week, firstDay: addDays(week, -1), lastDay: addDays(week, 7) };
}

export const OF_WEEK =
  'toDate(occurred_at) BETWEEN {firstDay:Date} AND {lastDay:Date} AND week_start = {week:Date}';

/** An event without a session is a session of its own. Such events are read apart, since they need no hash table. */
const SESSION = 'sipHash64(app, assumeNotNull(session_id))';

/** ARRAY JOIN multiplies each block, and compiling these queries takes longer than it saves on a small week. */
const LEAN =
  'SETTINGS max_block_size = 4096, compile_expressions = 0, compile_aggregate_expressions = 0, compile_sort_description = 0';

/** `pair` is an app and a model together, which the dashboard filters by. */
const KEYS = {
  overall: "''",
  app: 'app',
  model: "ifNull(model, '')",
  pair: "toJSONString([app, ifNull(model, '')])",
  user: 'user_id',
};

const SCORES = { helpfulness: 'h', clarity: 'c', alignment: 'a', confidence: 'k' };

/** What is added up over a session's events. */
const TALLIES = Object.entries({
  n: "toUInt64(type = 'reflection_completed')",
  failures: "toUInt64(type = 'reflection_failed')",
  skips: "toUInt64(type = 'reflection_skipped')",
  h: 'ifNull(helpfulness, 0)',
  c: 'ifNull(clarity, 0)',
  a: 'ifNull(alignment_score, 0)',
  k: 'ifNull(confidence, 0)',
  kk: 'ifNull(confidence * confidence, 0)',
});

/** Student's t at 97.5%: a table for few sessions, and a series beyond. */
const T = `if(sessions <= 5, [0, 12.706, 4.303, 3.182, 2.776][sessions],
  1.95996 + 2.372 / (sessions - 1) + 2.823 / pow(sessions - 1, 2) + 2.556 / pow(sessions - 1, 3))`;

/** The mean of each score, and the sum over sessions of the square of a session's total deviation from it. */
const MEANS = Object.entries(SCORES).map(
  ([name, x]) =>
    `sum(${x}) / completed AS m_${x}, sum(${x} * ${x}) - 2 * m_${x} * sum(${x} * n) + m_${x} * m_${x} * nn AS ${name}_squares`,
);

/** The same for the variance, where a session deviates by kk + u k + w n. Squaring that out needs only one pass. */
const VARIANCE = `abs(sum(kk) / completed - m_k * m_k) AS variance, -2 * m_k AS u, m_k * m_k - variance AS w,
  sum(kk * kk) + u * u * sum(k * k) + w * w * nn + 2 * (u * sum(kk * k) + w * sum(kk * n) + u * w * sum(k * n)) AS confidence_variance_squares`;

const MOMENTS = `sum(n) AS completed, sum(failures) AS failed, sum(skips) AS skipped, countIf(n > 0) AS sessions,
  sum(n * n) AS nn, ${MEANS.join(', ')}, ${VARIANCE}, ${T} * sqrt(sessions / (sessions - 1)) / completed AS scale`;

/** A 95% interval that allows for the turns of a session being alike. */
function interval(name: string, centre: string): string {
  const bound = (sign: string): string =>
    `if(sessions < 2, NULL, round(least(1, greatest(0, ${centre} ${sign} scale * sqrt(abs(${name}_squares)))), 6))`;
  return `${bound('-')} AS ${name}_low, ${bound('+')} AS ${name}_high`;
}

/** Rounding keeps the order in which threads add up from looking like a change. */
const FIGURES = `
  completed, failed, skipped,
  ${Object.entries(SCORES)
    .map(([name, x]) => `if(completed = 0, NULL, round(m_${x}, 12)) AS mean_${name}`)
    .join(', ')},
  if(completed = 0, NULL, round(variance, 12)) AS confidence_variance,
  sessions, round(completed / nullIf(completed + failed + skipped, 0), 6) AS coverage,
  ${Object.entries(SCORES)
    .map(([name, x]) => interval(name, `m_${x}`))
    .join(', ')},
  ${interval('confidence_variance', 'variance')}`;

/** Writes only the rows whose figures changed. */
function recompute(table: string, scopes: (keyof typeof KEYS)[], day: boolean): string {
  const scopeList = `[${scopes.map((scope) => `'${scope}'`).join(', ')}]`;
  const row = `scope, ${day ? 'day, ' : ''}judge, key`;
  const events = (condition: string): string => `(
      SELECT judge, type, helpfulness, clarity, alignment_score, confidence, toDate(occurred_at, {zone:String}) AS day,
        ${SESSION} AS session, [${scopes.map((scope) => KEYS[scope]).join(', ')}] AS keys
      FROM reflection_rows FINAL WHERE ${OF_WEEK} AND ${condition}
    )
    ARRAY JOIN ${scopeList} AS scope, keys AS key`;
  return `
    INSERT INTO ${table}
    WITH
      present AS (SELECT * FROM ${table} FINAL WHERE scope IN ${scopeList} AND week_start = {week:Date}),
      by_session AS (
        SELECT ${row}, ${TALLIES.map(([name, term]) => `sum(${term}) AS ${name}`).join(', ')}
        FROM ${events('session_id IS NOT NULL')} GROUP BY ${row}, session
        UNION ALL
        SELECT ${row}, ${TALLIES.map(([, term]) => term).join(', ')} FROM ${events('session_id IS NULL')}
        UNION ALL
        -- A key that has lost all its events gets a row of zeros.
        SELECT ${row}, 0, 0, 0, 0, 0, 0, 0, 0 FROM present
      ),
      recomputed AS (
        SELECT scope, {week:Date} AS week_start, ${day ? 'day, ' : ''}judge, key, ${FIGURES}, toBool({closed:UInt8}) AS closed
        FROM (SELECT ${row}, ${MOMENTS} FROM by_session GROUP BY ${row})
      )
    SELECT *, greatest(now64(3, 'UTC'), (SELECT addMilliseconds(max(computed_at), 1) FROM present))
    FROM (SELECT * FROM recomputed EXCEPT SELECT * EXCEPT computed_at FROM present)`;
}

const SCORED_EVENTS = `reflection_rows FINAL ARRAY JOIN ['app', 'model'] AS scope, [${KEYS.app}, ${KEYS.model}] AS key
  WHERE ${OF_WEEK} AND helpfulness IS NOT NULL AND key != ''`;

const STEPS = `
  INSERT INTO session_steps
  SELECT {week:Date}, judge, scope, key, arraySort(groupArrayIf((step, n, total, squares), n > 0)), {revision:UInt64}
  FROM (
    SELECT judge, scope, key, toUInt32(intDiv(start, 300) * 300) AS step, count() AS n, sum(score) AS total, sum(score * score) AS squares
    FROM (
      SELECT judge, scope, key, toUnixTimestamp(min(occurred_at)) AS start, assumeNotNull(avg(helpfulness)) AS score
      FROM ${SCORED_EVENTS} AND session_id IS NOT NULL GROUP BY judge, scope, key, ${SESSION}
      UNION ALL
      SELECT judge, scope, key, toUnixTimestamp(occurred_at), assumeNotNull(helpfulness) FROM ${SCORED_EVENTS} AND session_id IS NULL
    )
    GROUP BY judge, scope, key, step
    UNION ALL
    SELECT judge, scope, key, 0, 0, 0, 0 FROM session_steps WHERE week_start = {week:Date}
  )
  GROUP BY judge, scope, key`;

export const RECOMPUTE_WEEK = [
  recompute('daily_rows', ['overall', 'app', 'model', 'pair'], true),
  STEPS,
  recompute('weekly_rows', ['overall', 'app', 'model', 'pair', 'user'], false),
].map((statement) => `${statement} ${LEAN}`);

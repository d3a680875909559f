-- Adds up a week's panes into daily or weekly figures, and writes the rows that have changed.
-- It starts with the day of `sincePane`. compute-panes.sql explains the letters.
INSERT INTO {table:Identifier}
WITH
    toDate(toDateTime({sincePane:UInt32} * 900, 'UTC'), {zone:String}) AS first_day,
    present AS (
        SELECT * FROM {table:Identifier} FINAL
        WHERE scope IN ('overall', 'app', 'model', 'pair', 'version', 'tag', 'subject', 'criterion', 'session', 'sessions') AND week_start = {week:Date}
            AND day >= first_day
    ),

    -- A day has at most 100 panes.
    chosen_panes AS (
        SELECT if({period:String} = 'day', toDate(toDateTime(pane * 900, 'UTC'), {zone:String}), {week:Date}) AS day, slices
        FROM panes FINAL
        WHERE week_start = {week:Date} AND pane >= {sincePane:UInt32} - 100 AND day >= first_day
    ),

    -- No session spans two apps, so the apps add up to the whole, and the pairs of app and model to the models.
    sums AS (
        SELECT target.1 AS scope, day, judge, target.2 AS key,
            sum(completed) AS completed, sum(failed) AS failed, sum(skipped) AS skipped, sum(sessions) AS sessions,
            sum(cost) AS cost, sum(h) AS h, sum(c) AS c, sum(a) AS a, sum(k) AS k, sum(q) AS q, sum(nn) AS nn,
            sum(hh) AS hh, sum(hn) AS hn, sum(cc) AS cc, sum(cn) AS cn, sum(aa) AS aa, sum(an) AS an,
            sum(kk) AS kk, sum(kn) AS kn, sum(qq) AS qq, sum(qk) AS qk, sum(qn) AS qn
        FROM (
            SELECT day, s.judge AS judge, s.scope AS kind, s.app AS app, s.name AS name, s.value AS value,
                sum(s.completed) AS completed, sum(s.failed) AS failed, sum(s.skipped) AS skipped, sum(s.sessions) AS sessions,
                sum(s.cost_usd) AS cost, sum(s.h) AS h, sum(s.c) AS c, sum(s.a) AS a, sum(s.k) AS k, sum(s.q) AS q, sum(s.nn) AS nn,
                sum(s.hh) AS hh, sum(s.hn) AS hn, sum(s.cc) AS cc, sum(s.cn) AS cn, sum(s.aa) AS aa, sum(s.an) AS an,
                sum(s.kk) AS kk, sum(s.kn) AS kn, sum(s.qq) AS qq, sum(s.qk) AS qk, sum(s.qn) AS qn
            FROM chosen_panes ARRAY JOIN slices AS s
            WHERE s.period = {period:String}
            GROUP BY day, judge, kind, app, name, value
        )
        ARRAY JOIN multiIf(
            kind = 'app', [('overall', ''), ('app', app)],
            kind = 'pair', [('model', name), ('pair', toJSONString([app, name]))],
            kind = 'tag', [('tag', toJSONString([app, name, value]))],
            kind = 'session', [('session', toJSONString([app, name])), ('sessions', toJSONString(['', name]))],
            [(kind, toJSONString([app, name]))]
        ) AS target
        GROUP BY scope, day, judge, key
    ),

    -- The 95% interval of a mean m is m ± t · √(s / (s − 1)) · √Σ(H − m·N)² / n, where the sum is over the s sessions.
    -- For the variance, a session's deviation is Q + u·K + w·N. Student's t is a table for few sessions, and a series beyond.
    -- The four means and the variance go through in arrays, because ClickHouse 25.8 is slow to analyse each function call.
    estimates AS (
        WITH
            k / completed AS mean_k, abs(q / completed - mean_k * mean_k) AS variance,
            if(sessions <= 5, [0, 12.706, 4.303, 3.182, 2.776][sessions],
                1.95996 + 2.372 / (sessions - 1) + 2.823 / pow(sessions - 1, 2) + 2.556 / pow(sessions - 1, 3)) AS t
        SELECT scope, day, judge, key, completed, failed, skipped, sessions, cost,
            arrayMap(total -> total / completed, [h, c, a, k]) AS means, arrayPushBack(means, variance) AS points,
            arrayConcat(
                arrayMap((m, xx, xn) -> xx - 2 * m * xn + m * m * nn, means, [hh, cc, aa, kk], [hn, cn, an, kn]),
                arrayMap((u, w) -> qq + u * u * kk + w * w * nn + 2 * (u * qk + w * qn + u * w * kn),
                    [-2 * mean_k], [mean_k * mean_k - variance])
            ) AS squares,
            t * sqrt(sessions / (sessions - 1)) / completed AS scale
        -- A key that has lost all its events has no sums, and so gets a row of zeros.
        FROM sums FULL JOIN (SELECT scope, day, judge, key FROM present) AS known USING (scope, day, judge, key)
    ),

    -- Rounding keeps the order in which threads add up from looking like a change.
    rounded AS (
        WITH x -> if(sessions < 2, NULL, round(least(1, greatest(0, x)), 6)) AS bound
        SELECT scope, day, judge, key, completed, failed, skipped, sessions, cost,
            arrayMap(x -> if(completed = 0, NULL, round(x, 12)), points) AS figure,
            arrayMap((x, square) -> bound(x - scale * sqrt(abs(square))), points, squares) AS low,
            arrayMap((x, square) -> bound(x + scale * sqrt(abs(square))), points, squares) AS high
        FROM estimates
    ),
    figures AS (
        SELECT scope, {week:Date}, day, judge, key, completed, failed, skipped, figure[1], figure[2], figure[3], figure[4], figure[5],
            sessions, round(completed / nullIf(completed + failed + skipped, 0), 6),
            low[1], high[1], low[2], high[2], low[3], high[3], low[4], high[4], low[5], high[5],
            toBool({closed:UInt8}), round(cost, 9) AS cost_usd
        FROM rounded
    )

SELECT * EXCEPT cost_usd, greatest(now64(3, 'UTC'), (SELECT addMilliseconds(max(computed_at), 1) FROM present)), cost_usd
FROM (SELECT * FROM figures EXCEPT SELECT * EXCEPT computed_at FROM present)
SETTINGS compile_expressions = 0, compile_aggregate_expressions = 0

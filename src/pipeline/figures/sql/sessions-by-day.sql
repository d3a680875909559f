-- The sessions of a slice in each 24 hours that start `offset` seconds after midnight UTC.
SELECT 1000 * day AS start, 900000 * min(earliest) AS first, 900000 * max(latest) AS last, sum(counted) AS sessions, sum(of_day) AS total
FROM (
    SELECT intDiv(m.first_pane * 900 - {offset:Int64}, 86400) * 86400 + {offset:Int64} AS day,
        toString(m.app) AS app, toString(m.combination) AS combination,
        min(m.first_pane) AS earliest, max(m.first_pane) AS latest, sum(m.total) AS of_day, sum(m.sessions) AS counted
    FROM panes FINAL ARRAY JOIN session_means AS m
    WHERE week_start BETWEEN toDate(toDateTime({start:UInt32}, 'UTC')) - 8 AND toDate(toDateTime({stop:UInt32}, 'UTC')) + 1
        AND pane >= intDiv({start:UInt32}, 900) AND m.first_pane * 900 >= {start:UInt32} AND m.first_pane * 900 < {stop:UInt32}
        AND m.judge = {judge:String} AND m.metric = {metric:String}
        AND NOT arrayExists(gap -> m.first_pane * 900 BETWEEN gap[1] AND gap[2] - 1, JSONExtract({gaps:String}, 'Array(Array(UInt32))'))
    GROUP BY day, app, combination
)
WHERE arrayAll(
    condition -> condition.2 = multiIf(
        condition.1 = 'app', app,
        condition.1 = 'model', JSONExtractString(combination, 1), condition.1 = 'version', JSONExtractString(combination, 2),
        JSONExtractString(combination, 3, replaceRegexpOne(condition.1, '^tag:', ''))),
    JSONExtractKeysAndValues({slice:String}, 'String'))
GROUP BY day HAVING sessions > 0 ORDER BY day

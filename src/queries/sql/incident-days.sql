-- The mean of a metric's sessions in each 24 hours before and after `since`. Like the alert, it counts the baseline's slice
-- outside its gaps before that time, and the alert's slice after it.
SELECT 1000 * ({since:Int64} + 86400 * day) AS start, sum(of_day) / sum(counted) AS mean, sum(counted) AS sessions
FROM (
    SELECT toInt64(floor((m.first_pane * 900 - {since:Int64}) / 86400)) AS day, toString(m.combination) AS combination,
        sum(m.total) AS of_day, sum(m.sessions) AS counted
    FROM panes FINAL ARRAY JOIN session_means AS m
    WHERE week_start BETWEEN toDate(toDateTime({start:UInt32}, 'UTC')) - 8 AND toDate(toDateTime({stop:UInt32}, 'UTC')) + 1
        AND m.first_pane * 900 >= {start:UInt32} AND m.first_pane * 900 < {stop:UInt32}
        AND m.judge = {judge:String} AND m.metric = {metric:String} AND m.app = {app:String}
        AND (day >= 0 OR NOT arrayExists(gap -> m.first_pane * 900 BETWEEN gap[1] AND gap[2] - 1, JSONExtract({gaps:String}, 'Array(Array(UInt32))')))
    GROUP BY day, combination
)
WHERE arrayAll(
    condition -> condition.2 = multiIf(
        condition.1 = 'model', JSONExtractString(combination, 1), condition.1 = 'version', JSONExtractString(combination, 2),
        JSONExtractString(combination, 3, replaceRegexpOne(condition.1, '^tag:', ''))),
    if(day < 0, JSONExtractKeysAndValues({baseline:String}, 'String'), JSONExtractKeysAndValues({slice:String}, 'String')))
GROUP BY day HAVING sessions > 0 ORDER BY day

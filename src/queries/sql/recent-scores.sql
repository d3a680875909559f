-- The mean of each metric over the replies of the 24 hours before `now`, for the series with most replies, and the number of all series.
SELECT app, judge, one.1 AS metric, avg(one.2) AS mean, count() OVER () AS series
FROM reflections
ARRAY JOIN arrayConcat(
    [('helpfulness', helpfulness), ('clarity', clarity), ('alignment', alignment_score), ('confidence', confidence), ('groundedness', groundedness)],
    arrayMap((name, score) -> ('criterion:' || name, toNullable(score)), mapKeys(criteria_scores), mapValues(criteria_scores))) AS one
WHERE type = 'reflection_completed' AND one.2 IS NOT NULL
    AND occurred_at > toDateTime({now:UInt32}, 'UTC') - INTERVAL 24 HOUR AND occurred_at <= toDateTime({now:UInt32}, 'UTC')
GROUP BY app, judge, metric
ORDER BY count() DESC, app, judge, metric LIMIT {limit:UInt32}

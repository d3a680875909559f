-- The summary of a user's scores in one week, under the latest judge. `computed_at` is the time of the
-- latest score, so two runs that see the same scores write the same row. It reads visible-insights.sql as
-- `visible_insights`.
SELECT {user:String} AS user_id, {week:Date} AS week_start, judge, count() AS items,
    round(avg(helpfulness_score), 12) AS mean_helpfulness, round(avg(clarity_score), 12) AS mean_clarity,
    round(varPopStable(i.confidence), 12) AS insight_confidence_variance,
    toDateTime64(max(scored_at), 3, 'UTC') AS computed_at
FROM (SELECT * FROM meta_reflection_scores WHERE user_id = {user:String} AND week_start = {week:Date}) AS s
LEFT JOIN (SELECT insight_id, toNullable(confidence) AS confidence FROM visible_insights) AS i ON i.insight_id = s.item_id
GROUP BY judge ORDER BY computed_at DESC LIMIT 1

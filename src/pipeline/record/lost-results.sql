-- Every result also has a row of scores, in another table. So a day with more scores than results has lost some.
SELECT sum(scores - stored) AS results, min(day) AS first, max(day) AS last
FROM (SELECT utc_day AS day, uniqExact(event, app, judge) AS scores FROM score_rows GROUP BY day) AS scored
LEFT JOIN (
    SELECT toDate(occurred_at) AS day, uniqExact(sipHash64(event_id), app, judge) AS stored FROM reflection_rows GROUP BY day
) AS kept USING (day)
WHERE scores > stored

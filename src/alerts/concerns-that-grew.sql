-- The three concerns whose share of an app's or model's replies grew most after `since`.
WITH
    replies AS (
        SELECT concerns, occurred_at >= toDateTime({since:UInt32}) AS recent
        FROM reflections
        WHERE judge = {judge:String} AND {scope:Identifier} = {key:String} AND type = 'reflection_completed'
            AND occurred_at >= toDateTime({from:UInt32}) AND occurred_at < toDateTime({until:UInt32})
    ),
    (SELECT (greatest(1, countIf(NOT recent)), greatest(1, countIf(recent))) FROM replies) AS totals
SELECT concern, round(countIf(NOT recent) / totals.1, 4) AS before, round(countIf(recent) / totals.2, 4) AS after
FROM replies ARRAY JOIN arrayDistinct(concerns) AS concern
GROUP BY concern
-- Ignore growth of less than three standard errors, which could be chance.
HAVING after - before > 3 * sqrt((before + 1 / totals.2) / totals.2)
ORDER BY after - before DESC LIMIT 3

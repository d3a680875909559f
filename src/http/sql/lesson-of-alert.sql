-- The most common lesson among the replies behind an alert.
SELECT reusable_lesson
FROM reflections
WHERE judge = {judge:String} AND {scope:Identifier} = {key:String} AND reusable_lesson IS NOT NULL
    AND occurred_at BETWEEN parseDateTime64BestEffort({since:String}) AND parseDateTime64BestEffort({noticed_at:String}) + 300
    AND ({concern:String} = '' OR has(concerns, {concern:String}))
GROUP BY reusable_lesson ORDER BY count() DESC, reusable_lesson LIMIT 1

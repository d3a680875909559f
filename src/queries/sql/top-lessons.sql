-- The lessons with most support among the replies of a judge. An empty app or model matches all.
SELECT insight_id, lesson.app AS app, summary, counted.support AS support
FROM insights AS lesson
JOIN (
    SELECT insight_id, uniqExact(event_id) AS support FROM insight_sources
    WHERE kind = 'lesson' AND judge = {judge:String} AND ({app:String} = '' OR app = {app:String})
        AND ({model:String} = '' OR (app, event_id) IN (
            SELECT app, event_id FROM reflection_rows WHERE {model:String} != '' AND model = {model:String} AND memory.should_store))
    GROUP BY insight_id
) AS counted USING (insight_id)
WHERE state != 'retired'
ORDER BY support DESC, insight_id LIMIT 5

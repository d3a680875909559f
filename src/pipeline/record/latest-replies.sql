-- The newest replies that still have their text.
SELECT * FROM reflections
WHERE output_text IS NOT NULL AND ({app:String} = '' OR app = {app:String})
    AND (toDate(occurred_at), app, event_id) IN (
        SELECT DISTINCT toDate(occurred_at), app, event_id FROM reflection_rows
        WHERE output_text IS NOT NULL AND ({app:String} = '' OR app = {app:String})
        ORDER BY occurred_at DESC LIMIT {limit:UInt32}
    )
ORDER BY occurred_at, app, event_id, reflected_at DESC LIMIT 1 BY app, event_id

-- The next page of events with text, in the table's own order. Only the page's rows are read with their text.
WITH page AS (
    SELECT DISTINCT toDate(occurred_at) AS day, app, event_id FROM reflection_rows
    WHERE toDate(occurred_at) >= {day:Date} AND (day, toString(app), event_id) > ({day:Date}, {app:String}, {event_id:String})
        AND toUnixTimestamp64Milli(occurred_at) >= {from:Int64} AND toUnixTimestamp64Milli(occurred_at) < {until:Int64}
        AND toUnixTimestamp64Milli(reflected_at) <= {storedBy:Int64} AND output_text IS NOT NULL
    ORDER BY day, app, event_id LIMIT 500
)
SELECT * FROM reflection_rows
WHERE (toDate(occurred_at), app, event_id) IN page AND output_text IS NOT NULL
ORDER BY toDate(occurred_at), app, event_id, precedence DESC LIMIT 1 BY toDate(occurred_at), app, event_id

-- The keys of the turns of a reply's session, the nearest in time first, with their number. Only narrow columns are scanned.
WITH (
    SELECT (any(session_id), any(occurred_at)) FROM reflection_rows
    WHERE app = {app:String} AND event_id = {event_id:String} AND judge = {judge:String}
        AND toDate(occurred_at) IN (SELECT toDate(occurred_at) FROM event_times WHERE event_id = {event_id:String})
) AS opened
SELECT day, event_id, count() OVER () AS total
FROM (
    SELECT toDate(occurred_at) AS day, event_id, min(abs(dateDiff('millisecond', occurred_at, opened.2))) AS distance FROM reflection_rows
    WHERE app = {app:String} AND judge = {judge:String}
        AND ((event_id = {event_id:String} AND day = toDate(opened.2)) OR session_id = opened.1)
    GROUP BY day, event_id
)
ORDER BY event_id = {event_id:String} DESC, distance LIMIT 100

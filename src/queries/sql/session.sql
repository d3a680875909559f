-- The keys of a session's turns in their order, or the key of one event that has no session. Only narrow columns are scanned.
SELECT toDate(occurred_at) AS day, event_id FROM reflection_rows
WHERE app = {app:String} AND judge = {judge:String}
    AND if({session:String} = '', event_id = {event:String} AND day = {day:Date}, session_id = {session:String})
GROUP BY day, event_id
ORDER BY min(occurred_at), min(sequence), min(length(history)), event_id

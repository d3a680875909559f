-- A slice's replies with the worst score, one for each session.
SELECT event_id, {sign:Int8} * score AS merit FROM replies_in_slice WHERE score IS NOT NULL
ORDER BY merit, occurred_at DESC LIMIT 1 BY app, ifNull(session_id, event_id) LIMIT {limit:UInt8}

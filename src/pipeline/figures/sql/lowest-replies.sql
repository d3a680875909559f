-- A slice's replies with the lowest score, one for each session.
SELECT event_id, score FROM replies_in_slice WHERE score IS NOT NULL
ORDER BY score, occurred_at DESC LIMIT 1 BY app, ifNull(session_id, event_id) LIMIT {limit:UInt8}

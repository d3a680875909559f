-- A user's reflections among the `candidates` newest before `until`, with their text. Only those rows of
-- `experiences` are read. A candidate is missing if another result for its event won.
WITH newest AS (
    SELECT occurred_at, app, event_id, reflection_id FROM reflections_by_user
    WHERE user_id = {user:String} AND occurred_at < parseDateTime64BestEffort({until:String}, 3)
    ORDER BY occurred_at DESC, reflection_id LIMIT {candidates:UInt32}
)
SELECT reflection_id AS item_id, 'reflection' AS item_kind, app, ifNull(input_text, '') AS request, history,
    output_text AS text, occurred_at AS at
FROM experiences
WHERE (toDate(occurred_at), app, event_id) IN (SELECT toDate(occurred_at), app, event_id FROM newest)
    -- Given the bare time, ClickHouse 25.8 skips the parts with other times, which may hold the result that won.
    AND sipHash64(occurred_at, reflection_id) IN (SELECT sipHash64(occurred_at, reflection_id) FROM newest)
    AND user_id = {user:String}
ORDER BY at DESC, item_id LIMIT {items:UInt32}

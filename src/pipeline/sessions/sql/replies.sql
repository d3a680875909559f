-- Some stored replies, each with the time at which any judge first saw it. A key is a JSON list of the UTC day, the app and the event's id.
SELECT app, event_id, session_id, user_id, model, version, tags, occurred_at, occurred_at_defaulted, sequence, input_text, output_text, history, context, documents, tool_calls, truncated,
    toUnixTimestamp64Milli(reflected_at) AS first_judged
FROM reflection_rows
PREWHERE (toDate(occurred_at), app, event_id) IN (
    SELECT JSONExtract(arrayJoin(JSONExtract({keys:String}, 'Array(String)')), 'Tuple(Date, String, String)'))
WHERE input_text IS NOT NULL AND output_text IS NOT NULL AND SHA256(user_id) NOT IN (SELECT toFixedString(unhex(user_hash), 32) FROM erasures)
ORDER BY reflected_at LIMIT 1 BY app, event_id

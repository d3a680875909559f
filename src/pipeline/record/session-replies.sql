-- The stored replies of some sessions, each with the start of its texts. The sessions are JSON pairs of an app and an id.
SELECT app, assumeNotNull(session_id) AS session, event_id, min(occurred_at) AS first, max(occurred_at_defaulted) AS defaulted,
    any(leftUTF8(input_text, {chars:UInt32})) AS request, any(leftUTF8(output_text, {chars:UInt32})) AS reply
FROM reflection_rows
PREWHERE (toString(app), ifNull(session_id, '')) IN (
    SELECT JSONExtract(arrayJoin(JSONExtract({sessions:String}, 'Array(String)')), 'Tuple(String, String)')
)
GROUP BY app, session, event_id ORDER BY first, min(sequence), event_id

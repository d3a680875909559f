-- The stored replies of the named sessions, and those without a session that are one of the named exchanges.
-- `nameOf` in ingest/files/conversations.ts computes the names.
WITH
    JSONExtract({names:String}, 'Array(String)') AS names,
    lower(hex(MD5(concat(input_text, '\0', output_text)))) AS of_texts
SELECT name, event_id, min(time) AS first, max(was_defaulted) AS defaulted, any(texts) AS exchange
FROM (
    SELECT assumeNotNull(lower(hex(MD5(concat(app, '\0', session_id))))) AS name, event_id, occurred_at AS time,
        occurred_at_defaulted AS was_defaulted, sequence, of_texts AS texts
    FROM reflection_rows WHERE {kind:String} = 'session' AND session_id IS NOT NULL AND name IN (SELECT arrayJoin(names))
    UNION ALL
    SELECT assumeNotNull(lower(hex(MD5(concat(app, '\0', user_id, '\0', toString(countEqual(history.role, 'user')), '\0', of_texts))))) AS name,
        event_id, occurred_at, occurred_at_defaulted, sequence, of_texts
    FROM reflection_rows WHERE {kind:String} = 'exchange' AND session_id IS NULL AND name IN (SELECT arrayJoin(names))
)
GROUP BY name, event_id ORDER BY first, min(sequence), event_id LIMIT 10000 BY name

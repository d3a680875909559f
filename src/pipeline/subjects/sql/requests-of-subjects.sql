-- Up to 200 requests of each of an app's subjects, those of the sample first. Each anonymous session counts as a user.
WITH chosen AS (
    SELECT subject, toDate(occurred_at) AS day, event_id, if(user_id = 'anonymous', toString(session), user_id) AS user
    FROM session_subjects FINAL
    WHERE app = {app:String} AND week_start >= {first:Date} AND subject != ''
        AND SHA256(user_id) NOT IN (SELECT toFixedString(unhex(user_hash), 32) FROM erasures)
    ORDER BY sampled_in DESC, session LIMIT 200 BY subject
)
SELECT subject, user, text FROM chosen
JOIN (
    SELECT toDate(occurred_at) AS day, event_id,
        any(if(lengthUTF8(input_text) > 2 * {chars:UInt32},
            concat(leftUTF8(input_text, {chars:UInt32}), ' ', rightUTF8(input_text, {chars:UInt32})), input_text)) AS text
    FROM reflection_rows
    WHERE app = {app:String} AND (toDate(occurred_at), event_id) IN (SELECT day, event_id FROM chosen) AND input_text IS NOT NULL
    GROUP BY day, event_id
) AS texts USING (day, event_id)
ORDER BY subject, cityHash64(event_id)

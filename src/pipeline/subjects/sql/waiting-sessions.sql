-- Some of a week's sessions that must be looked at, each with its first requests in nine weeks.
-- Such a session is new, was embedded by another model, or has a new reply that could be its first to say something.
WITH
    replies AS (
        SELECT app, session_hash AS session, min(occurred_at) AS seen_from, max(occurred_at) AS seen_until FROM reflection_rows
        WHERE toDate(occurred_at) BETWEEN {week:Date} - 1 AND {week:Date} + 7 AND week_start = {week:Date} AND input_text IS NOT NULL
            AND app IN (SELECT app FROM discoveries FINAL WHERE model = {model:String})
            AND app NOT IN (SELECT app FROM tag_counts WHERE tag = 'subject' AND week_start = {week:Date})
            AND SHA256(user_id) NOT IN (SELECT toFixedString(unhex(user_hash), 32) FROM erasures)
        GROUP BY app, session
        HAVING max(reflected_at) > (SELECT max(skips_until) FROM subject_progress WHERE week_start = {week:Date})
    ),
    known AS (
        SELECT session, seen_from AS known_from, seen_until AS known_until, event_id = '' AS said_nothing, model, subject
        FROM session_subjects FINAL WHERE week_start = {week:Date}
    ),
    (
        SELECT groupArray((session, app, seen_from, seen_until, subject)) FROM (
            SELECT session, toString(app) AS app, seen_from, seen_until, if(model = {model:String}, '', subject) AS subject
            FROM replies LEFT JOIN known USING session
            WHERE model != {model:String} OR seen_from < known_from OR (said_nothing AND seen_until > known_until)
            ORDER BY seen_from DESC LIMIT {limit:UInt32}
        )
    ) AS waiting,
    first_requests AS (
        SELECT session_hash AS id, occurred_at, sequence, length(history) AS turns, event_id, user_id,
            if(lengthUTF8(input_text) > 2 * {chars:UInt32},
                concat(leftUTF8(input_text, {chars:UInt32}), ' ', rightUTF8(input_text, {chars:UInt32})), input_text) AS text
        FROM reflection_rows
        PREWHERE session_hash IN (SELECT arrayJoin(waiting).1)
        WHERE week_start <= {week:Date} AND toDate(occurred_at) IN (
                SELECT utc_day FROM score_rows
                WHERE utc_day BETWEEN {week:Date} - 57 AND {week:Date} + 7 AND session IN (SELECT arrayJoin(waiting).1))
            AND input_text IS NOT NULL AND SHA256(user_id) NOT IN (SELECT toFixedString(unhex(user_hash), 32) FROM erasures)
    )
SELECT toString(id) AS session, one.2 AS app, one.3 AS seen_from, one.4 AS seen_until, one.5 AS subject, requests
FROM (SELECT arrayJoin(waiting) AS one, one.1 AS id) AS sessions
JOIN (
    SELECT id, arrayMap(
        request -> CAST((request.1, request.4, request.5, request.6), 'Tuple(occurred_at DateTime64(3, \'UTC\'), event_id String, user_id String, text String)'),
        groupArraySorted(20)((occurred_at, sequence, turns, event_id, user_id, assumeNotNull(text)))) AS requests
    FROM first_requests GROUP BY id
) AS texts USING id

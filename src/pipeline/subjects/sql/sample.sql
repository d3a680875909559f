-- The sessions for a discovery: the latest, a few of each subject, and then a draw by hash, which is mostly the same as last time.
WITH candidates AS (
    SELECT week_start, session, row_number() OVER (ORDER BY occurred_at DESC, session) <= {latest:UInt32} AS is_recent,
        row_number() OVER (PARTITION BY subject ORDER BY session, week_start) <= 10 AS stands_for_subject
    FROM session_subjects FINAL
    WHERE app = {app:String} AND week_start BETWEEN {first:Date} AND today() + 1 AND model = {model:String} AND vector != ''
    ORDER BY is_recent OR stands_for_subject DESC, session, week_start LIMIT {most:UInt32}
)
SELECT * REPLACE (toString(session) AS session)
FROM (
    SELECT * FROM session_subjects FINAL
    WHERE week_start >= {first:Date} AND (week_start, session) IN (SELECT week_start, session FROM candidates)
)
ORDER BY occurred_at DESC, session

-- The stored replies of the sessions that ended between two epoch times, unless a verdict of this judge has seen them.
WITH replies AS (
    SELECT toString(app) AS app, assumeNotNull(session_id) AS session_id, event_id, user_id, occurred_at, sequence, week_start,
        length(input_text) + length(output_text) AS chars
    FROM reflection_rows
    WHERE toDate(occurred_at) BETWEEN toDate(toDateTime({start:UInt32}, 'UTC')) - 1 AND toDate(toDateTime({stop:UInt32}, 'UTC')) + 1
        AND reflection_rows.session_id IS NOT NULL AND output_text IS NOT NULL
    LIMIT 1 BY app, event_id
)
SELECT * FROM replies
WHERE (app, session_id) IN (
    SELECT app, session_id FROM replies GROUP BY app, session_id
    HAVING countIf(toUnixTimestamp(occurred_at) BETWEEN {start:UInt32} AND {stop:UInt32} - 1) > 0
        AND toUnixTimestamp64Milli(max(occurred_at)) <= {idleSince:Int64}
) AND (app, event_id) NOT IN (
    SELECT app, arrayJoin(event_ids) FROM session_rows FINAL WHERE judge = {judge:String} AND reason IS NULL
)

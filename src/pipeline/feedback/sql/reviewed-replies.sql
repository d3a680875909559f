-- Each reviewed reply with the mean of its ratings, once for each judge that scored it. An empty filter matches all.
SELECT judge, app, event_id, session_id, helpfulness, clarity, alignment_score, confidence, reasoning,
    lengthUTF8(output_text) AS reply_length, rated_helpfulness, rated_clarity
FROM (
    SELECT * FROM experiences
    WHERE (toDate(occurred_at), app, event_id) IN (
        SELECT toDate(occurred_at), app, event_id FROM event_times
        WHERE event_id IN (SELECT event_id FROM feedback_rows WHERE kind = 'review')
    ) AND ({app:String} = '' OR app = {app:String}) AND ({judge:String} = '' OR judge = {judge:String})
) AS judged
JOIN (
    SELECT assumeNotNull(app) AS app, assumeNotNull(event_id) AS event_id, avg(helpfulness) AS rated_helpfulness,
        avg(clarity) AS rated_clarity
    FROM feedback WHERE kind = 'review' AND coalesce(helpfulness, clarity) IS NOT NULL
    GROUP BY app, event_id
) AS rated USING (app, event_id)
ORDER BY occurred_at DESC, app, event_id, judge LIMIT {limit:UInt32} BY judge

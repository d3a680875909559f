-- Each reviewed session with the mean of its ratings, once for each judge that gave it a resolution. An empty filter matches all.
-- The number of its replies stands for its length.
SELECT judge, app, session_id AS event_id, session_id, resolution, summary AS reasoning, replies AS reply_length, rated_resolution
FROM (
    SELECT * FROM session_rows FINAL
    WHERE session_id IN (SELECT session_id FROM feedback_rows WHERE session_id != '') AND resolution IS NOT NULL
        AND ({app:String} = '' OR app = {app:String}) AND ({judge:String} = '' OR judge = {judge:String})
) AS judged
JOIN (
    SELECT app, first_event_id, avg(resolution) AS rated_resolution FROM session_reviews WHERE resolution IS NOT NULL GROUP BY app, first_event_id
) AS rated USING (app, first_event_id)
ORDER BY ended_at DESC, app, session_id, judge LIMIT {limit:UInt32} BY judge

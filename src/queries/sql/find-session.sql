-- For each app that has a reply or a session with this id, one of those replies. A reply with the id comes before a session
-- with it, and the latest verdict before earlier ones. An empty app or judge matches all.
SELECT app, judge, ifNull(session_id, '') AS session, event_id AS event, toDate(occurred_at) AS day FROM reflection_rows
WHERE (event_id = {id:String} OR session_id = {id:String})
    AND ({app:String} = '' OR app = {app:String}) AND ({judge:String} = '' OR judge = {judge:String})
ORDER BY event_id = {id:String} DESC, reflected_at DESC, app, judge LIMIT 1 BY app LIMIT 10

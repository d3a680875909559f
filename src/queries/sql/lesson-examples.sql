-- The latest replies that a lesson came from. `cue` is the start of the request.
SELECT app, event_id, judge, cue FROM insight_sources WHERE insight_id = {id:String} ORDER BY occurred_at DESC LIMIT 5

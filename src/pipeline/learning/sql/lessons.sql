-- The lessons of one app, or of all. Each has its effect under the judge that found harm, or else
-- the one that has measured it on most sessions.
SELECT lesson.insight_id AS insight_id, app, summary, state, support, users, shared, confidence, tier, updated_at, expires_at,
    nullIf(measured.judge, '') AS judge, shown_sessions, withheld_sessions, effect, low, high, if(measured.finding = '', 'unknown', measured.finding) AS finding
FROM ruled_insights AS lesson
LEFT JOIN (
    SELECT insight_id, toString(judge) AS judge, shown_sessions, withheld_sessions, effect, low, high, finding FROM lesson_effects
    WHERE {judge:String} = '' OR judge = {judge:String}
    ORDER BY finding = 'harms' DESC, shown_sessions + withheld_sessions DESC LIMIT 1 BY insight_id
) AS measured ON measured.insight_id = lesson.insight_id
WHERE kind = 'lesson' AND ({app:String} = '' OR app = {app:String}) AND (state = 'retired' OR ifNull(expires_at > now64(3), true))
    AND ({state:String} = '' OR state = {state:String})
ORDER BY shown_sessions + withheld_sessions > 0 DESC, support DESC, insight_id
LIMIT {limit:UInt32} OFFSET {offset:UInt32}

-- The insights that one user may see, and the wording that they may see. `own_at` is the time of the user's
-- latest supporting event before `until`. An insight that is not shared is visible only to the users who
-- support it, and each of them sees their own wording.
SELECT i.*, if(i.shared OR ifNull(i.user_id = {user:String}, false), i.summary, own.text) AS wording, own.own_at AS own_at
FROM insights AS i
LEFT JOIN (
    SELECT insight_id, argMax(summary, (occurred_at, event_id)) AS text, toNullable(max(occurred_at)) AS own_at
    FROM insight_sources
    WHERE user_id = {user:String} AND user_id != 'anonymous' AND occurred_at < parseDateTime64BestEffort({until:String}, 3)
    GROUP BY insight_id
) AS own ON own.insight_id = i.insight_id
WHERE i.shared OR own.own_at IS NOT NULL

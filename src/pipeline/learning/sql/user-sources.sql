-- The memories behind the insights that one user may see, in one app or in every app. Older lessons
-- come from the digest, whose rows carry the counts of the memories that they stand for. With `ownOnly`, only the
-- user's own memories are read.
WITH memories AS (
    SELECT app, 'lesson' AS kind, phrase_id, judge, user_id, summary, cue, occurred_at, first_reflected_at,
        last_reflected_at, '' AS event_id, events AS digested_events, memories, confidence_sum, phrase_users,
        false AS is_own
    FROM lesson_digest_rows
    WHERE NOT {ownOnly:UInt8} AND digest_id = {digest:UInt64} AND ({everyApp:UInt8} OR app = {app:String})
    UNION ALL
    SELECT app, kind, phrase_id, judge, user_id, summary, cue, occurred_at, reflected_at, reflected_at, event_id,
        0, 1, confidence, 0, false
    FROM (
        SELECT * FROM memories_by_day
        WHERE NOT {ownOnly:UInt8} AND toDate(occurred_at) >= {firstOpenDay:Date} AND ({everyApp:UInt8} OR app = {app:String})
        ORDER BY reflected_at LIMIT 1 BY app, event_id, judge
    )
    WHERE kind = 'lesson'
    UNION ALL
    -- The user's lessons are counted above. They are here for the user's own wording.
    SELECT app, kind, phrase_id, judge, user_id, summary, cue, occurred_at, reflected_at, reflected_at, event_id,
        0, kind != 'lesson' OR {ownOnly:UInt8}, if(kind != 'lesson' OR {ownOnly:UInt8}, confidence, 0), 0, true
    FROM memories_by_user FINAL
    WHERE user_id = {user:String} AND ({everyApp:UInt8} OR app = {app:String})
)
SELECT if(l.insight_id = '', m.phrase_id, l.insight_id) AS insight_id, m.*
FROM memories AS m
LEFT JOIN (
    SELECT phrase_id, argMax(insight_id, moves) AS insight_id FROM phrase_links
    WHERE phrase_id IN (SELECT phrase_id FROM memories) GROUP BY phrase_id
) AS l ON l.phrase_id = m.phrase_id

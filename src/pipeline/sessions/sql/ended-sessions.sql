-- The sessions in the queue that have ended, or that have a part which no reply can join any more, oldest first.
-- It reads only the queue, so its cost does not grow with the store. `idleSince` is in epoch milliseconds.
SELECT for_judge, app, session_id, count() > {most:UInt32} AS has_more,
    arrayMap(
        reply -> CAST(reply, 'Tuple(occurred_at DateTime64(3, \'UTC\'), sequence UInt64, event_id String, user_id String, week_start Date, version UInt64)'),
        groupArraySorted({most:UInt32})((occurred_at, sequence, event_id, user_id, week_start, version))) AS replies
FROM session_queue FINAL
WHERE NOT done AND has(JSONExtract({judges:String}, 'Array(String)'), for_judge)
GROUP BY for_judge, app, session_id
HAVING toUnixTimestamp64Milli(max(occurred_at)) <= {idleSince:Int64} OR count() > {maxReplies:UInt32}
    OR toUnixTimestamp64Milli(min(occurred_at)) < {idleSince:Int64} - {maxLength:Int64}
ORDER BY min(occurred_at), app, session_id LIMIT {limit:UInt32}

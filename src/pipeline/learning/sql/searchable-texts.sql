-- The texts by which an insight can be found: its wordings, and the requests (cues) that it came from. It reads
-- `sources`, which is user-sources.sql for a recall and every memory for a distillation.
-- Only the `shared` insights are read for a recall, so other users' private texts are never searched.
WITH searched AS (
    SELECT * FROM sources
    WHERE {everything:UInt8}
        OR (user_id != 'anonymous' AND insight_id IN (SELECT arrayJoin(JSONExtract({shared:String}, 'Array(String)'))))
)
SELECT DISTINCT insight_id, user_id, summary AS text, false AS is_cue FROM searched
UNION ALL
-- Only the latest requests are used, so that a common lesson does not need a vector for every event.
SELECT insight_id, user_id, cue, true FROM searched WHERE cue != ''
GROUP BY insight_id, user_id, cue
ORDER BY max(occurred_at) DESC, cue, user_id LIMIT {cues:UInt32} BY insight_id

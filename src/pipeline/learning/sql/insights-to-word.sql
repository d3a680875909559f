-- The merged insights that have no wording for their present phrases. `basis` identifies those phrases.
-- Without an LLM (`author` is 'plain'), only insights that are about to be shared need one.
SELECT insight_id, concat({author:String}, hex(sipHash64(arrayMap(p -> (p.1, length(p.2)), phrases)))) AS basis,
    CAST(
        arrayMap(p -> (p.2, p.3), arraySort(groupArray((since, text, users)))),
        'Array(Tuple(text String, users Array(String)))'
    ) AS phrases
FROM (
    SELECT insight_id, min(summary) AS text, min(reflected_at) AS since,
        arraySlice(arraySort(groupUniqArrayIf(user_id, user_id != 'anonymous')), 1, {minUsers:UInt8}) AS users
    FROM insight_sources GROUP BY insight_id, phrase_id
)
GROUP BY insight_id
HAVING count() > 1 AND ({author:String} = 'llm' OR uniqExactArray(users) >= {minUsers:UInt8})
    AND (insight_id, basis) NOT IN (SELECT insight_id, basis FROM insight_wordings)

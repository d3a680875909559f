-- The texts by which a user's own insights can be found: their wordings, and the 50 latest requests of each.
WITH own AS (
    SELECT phrase_id, summary, cue, occurred_at, event_id FROM memories_by_user FINAL
    WHERE user_id = {user:String} AND app = {app:String}
)
SELECT if(link.insight_id = '', own.phrase_id, link.insight_id) AS insight_id, max((occurred_at, event_id, summary)).3 AS own_text,
    groupUniqArray((toString(sipHash64(summary)), summary)) AS summaries,
    arrayMap(text -> (toString(sipHash64(text)), text), arraySlice(arrayDistinct(arrayMap(one -> one.2, arraySort(groupArrayIf((-toUnixTimestamp64Milli(occurred_at), cue), cue != '')))), 1, 50)) AS cues
FROM own
LEFT JOIN (
    SELECT phrase_id, argMax(insight_id, moves) AS insight_id FROM phrase_links
    WHERE phrase_id IN (SELECT phrase_id FROM own) GROUP BY phrase_id
) AS link ON link.phrase_id = own.phrase_id
GROUP BY insight_id

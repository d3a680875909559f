-- The texts by which a user's own memories can be found: each phrase's wordings, and its latest requests with their negated times.
SELECT phrase_id, max((toUnixTimestamp64Milli(occurred_at), event_id, summary)) AS latest,
    groupUniqArray((toString(sipHash64(summary)), summary)) AS summaries,
    groupArraySortedIf(200)((-toUnixTimestamp64Milli(occurred_at), toString(sipHash64(cue)), cue), cue != '') AS cues
FROM memories_by_user FINAL
WHERE user_id = {user:String} AND app = {app:String}
GROUP BY phrase_id
SETTINGS max_threads = 1

-- Copies one UTC day of a week's scores, as the score_feed view does for each new result.
INSERT INTO score_rows
SELECT week_start, toDate(occurred_at) AS utc_day, intDiv(toUnixTimestamp(occurred_at), 900), sipHash64(event_id),
    if(session_id IS NULL, sipHash64(app, event_id, utc_day), sipHash64(app, assumeNotNull(session_id))),
    judge, type, precedence, user_id, app, ifNull(model, ''), ifNull(version, ''), mapSort(tags),
    ifNull(helpfulness, 0), ifNull(clarity, 0), ifNull(alignment_score, 0), ifNull(confidence, 0),
    mapSort(mapFilter((name, score) -> score IS NOT NULL,
        if(groundedness IS NULL, criteria_scores, mapUpdate(CAST(map('groundedness', groundedness), 'Map(LowCardinality(String), Nullable(Float64))'), criteria_scores)))), cost_usd
FROM reflection_rows FINAL
WHERE toDate(occurred_at) = {day:Date} AND week_start = {week:Date}
    AND SHA256(user_id) NOT IN (SELECT toFixedString(unhex(user_hash), 32) FROM erasures)
SETTINGS min_insert_block_size_rows = 200000

-- A slice's replies with the lowest score for a metric, one for each session.
SELECT event_id, app, model, occurred_at, helpfulness, concerns, leftUTF8(input_text, 120) AS request
FROM replies_in_slice
WHERE (multiIf(
    {metric:String} = 'helpfulness', helpfulness, {metric:String} = 'clarity', clarity,
    ifNull(criteria_scores[replaceRegexpOne({metric:String}, '^criterion:', '')], if({metric:String} = 'criterion:groundedness', groundedness, NULL))) AS score) IS NOT NULL
ORDER BY score, occurred_at DESC LIMIT 1 BY app, ifNull(session_id, event_id) LIMIT {limit:UInt8}

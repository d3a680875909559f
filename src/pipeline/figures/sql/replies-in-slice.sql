-- The reflections of a slice, which is a JSON object, between two epoch times and outside a JSON list of ranges.
-- An empty value in the slice matches a missing one. `score` is that of the metric. The type `judged` is completed or failed.
SELECT *, multiIf(
    {metric:String} = 'helpfulness', helpfulness, {metric:String} = 'clarity', clarity,
    {metric:String} = 'failure_share', toFloat64(type = 'reflection_failed'),
    ifNull(criteria_scores[replaceRegexpOne({metric:String}, '^criterion:', '')], if({metric:String} = 'criterion:groundedness', groundedness, NULL))) AS score
FROM reflections
WHERE (type = {type:String} OR ({type:String} = 'judged' AND type != 'reflection_skipped')) AND judge = {judge:String}
    AND occurred_at >= toDateTime({start:UInt32}, 'UTC') AND occurred_at < toDateTime({stop:UInt32}, 'UTC')
    AND ({gaps:String} = '[]' OR NOT arrayExists(gap -> toUnixTimestamp(occurred_at) BETWEEN gap[1] AND gap[2] - 1, JSONExtract({gaps:String}, 'Array(Array(UInt32))')))
    AND (NOT JSONHas({slice:String}, 'app') OR app = JSONExtractString({slice:String}, 'app'))
    AND (NOT JSONHas({slice:String}, 'model') OR ifNull(model, '') = JSONExtractString({slice:String}, 'model'))
    AND (NOT JSONHas({slice:String}, 'version') OR ifNull(version, '') = JSONExtractString({slice:String}, 'version'))
    -- A lambda copies each row's tags, so it is used only for a slice of several tags.
    AND (length(arrayFilter(pair -> pair.1 NOT IN ('app', 'model', 'version'), JSONExtractKeysAndValues({slice:String}, 'String')) AS of_tags) = 0
        OR tags[replaceRegexpOne(of_tags[1].1, '^tag:', '')] = of_tags[1].2)
    AND (length(of_tags) < 2 OR arrayAll(pair -> tags[replaceRegexpOne(pair.1, '^tag:', '')] = pair.2, of_tags))

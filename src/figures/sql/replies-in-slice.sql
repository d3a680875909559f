-- The reflections of a slice, which is a JSON object, between two epoch times and outside a JSON list of ranges.
-- An empty value in the slice matches a missing one. `score` is that of the metric.
SELECT *, multiIf(
    {metric:String} = 'helpfulness', helpfulness, {metric:String} = 'clarity', clarity,
    ifNull(criteria_scores[replaceRegexpOne({metric:String}, '^criterion:', '')], if({metric:String} = 'criterion:groundedness', groundedness, NULL))) AS score
FROM reflections
WHERE type = {type:String} AND judge = {judge:String} AND occurred_at >= toDateTime({start:UInt32}, 'UTC') AND occurred_at < toDateTime({stop:UInt32}, 'UTC')
    AND NOT arrayExists(gap -> toUnixTimestamp(occurred_at) BETWEEN gap[1] AND gap[2] - 1, JSONExtract({gaps:String}, 'Array(Array(UInt32))'))
    AND arrayAll(
        condition -> condition.2 = multiIf(
            condition.1 = 'app', app, condition.1 = 'model', ifNull(model, ''), condition.1 = 'version', ifNull(version, ''),
            tags[replaceRegexpOne(condition.1, '^tag:', '')]),
        JSONExtractKeysAndValues({slice:String}, 'String'))

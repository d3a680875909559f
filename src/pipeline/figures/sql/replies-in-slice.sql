-- The reflections of a slice, which is a JSON object, between two epoch times and outside a JSON list of ranges.
-- An empty value in the slice matches a missing one. `score` is that of the metric. The type `judged` is completed or failed, and `any` is all three.
-- The source is `reflections`, or `sessions_as_replies`.
SELECT *, if(session_id IS NULL, sipHash64(app, event_id, toDate(occurred_at)), sipHash64(app, assumeNotNull(session_id))) AS session_hash,
    -- Unlike multiIf, `if` does not read the columns of a branch that a constant rules out.
    if({metric:String} = 'helpfulness', helpfulness, if({metric:String} = 'clarity', clarity,
    if({metric:String} = 'failure_share', toFloat64(type = 'reflection_failed'),
    ifNull(criteria_scores[replaceRegexpOne({metric:String}, '^criterion:', '')], if({metric:String} = 'criterion:groundedness', groundedness, NULL))))) AS score
FROM {source:Identifier}
WHERE ({type:String} = 'any' OR type = {type:String} OR ({type:String} = 'judged' AND type != 'reflection_skipped')) AND judge = {judge:String}
    AND occurred_at >= toDateTime({start:UInt32}, 'UTC') AND occurred_at < toDateTime({stop:UInt32}, 'UTC')
    AND ({gaps:String} = '[]' OR NOT arrayExists(gap -> toUnixTimestamp(occurred_at) BETWEEN gap[1] AND gap[2] - 1, JSONExtract({gaps:String}, 'Array(Array(UInt32))')))
    AND (NOT JSONHas({slice:String}, 'app') OR app = JSONExtractString({slice:String}, 'app'))
    AND (NOT JSONHas({slice:String}, 'model') OR ifNull(model, '') = JSONExtractString({slice:String}, 'model'))
    AND (NOT JSONHas({slice:String}, 'version') OR ifNull(version, '') = JSONExtractString({slice:String}, 'version'))
    AND (NOT JSONHas({slice:String}, 'subject') OR if(
        mapContains(tags, 'subject'), tags['subject'] = JSONExtractString({slice:String}, 'subject'),
        (JSONExtractString({slice:String}, 'subject') != '') = ((week_start, session_hash) IN (
            SELECT week_start, session FROM session_subjects FINAL
            WHERE JSONHas({slice:String}, 'subject') AND subject != '' AND has(['', toString(subject)], JSONExtractString({slice:String}, 'subject'))
                AND week_start BETWEEN toDate(toDateTime({start:UInt32}, 'UTC')) - 8 AND toDate(toDateTime({stop:UInt32}, 'UTC')) + 1))))
    -- A lambda copies each row's tags, so it is used only for a slice of several tags.
    AND (length(arrayFilter(pair -> pair.1 NOT IN ('app', 'model', 'version', 'subject'), JSONExtractKeysAndValues({slice:String}, 'String')) AS of_tags) = 0
        OR tags[replaceRegexpOne(of_tags[1].1, '^tag:', '')] = of_tags[1].2)
    AND (length(of_tags) < 2 OR arrayAll(pair -> tags[replaceRegexpOne(pair.1, '^tag:', '')] = pair.2, of_tags))

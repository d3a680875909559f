-- The rulings on each lesson, under its present id. A ruling is about the wordings that the lesson had then, so it
-- follows them through merges and rebuilds. Each wording's latest ruling holds, and one retired wording retires the lesson.
-- An edit that names a user was made before the lesson was shared. It may hold that user's words, so it stays private.
CREATE OR REPLACE VIEW lesson_rulings AS
WITH wordings AS (
    SELECT phrase_id,
        argMaxIf(toString(ruling), (occurred_at, ruling), ruling != 'edit') AS standing,
        maxIf((occurred_at, ifNull(text, '')), ruling = 'edit' AND user_id IS NULL) AS edit,
        maxIf((occurred_at, ifNull(text, ''), ifNull(user_id, '')), ruling = 'edit' AND user_id IS NOT NULL) AS private_edit,
        maxIf(occurred_at, ruling = 'retire' AND rater = 'afterthought') AS found_harmful
    FROM feedback_rows FINAL ARRAY JOIN arrayPushFront(phrase_ids, insight_id) AS phrase_id
    WHERE kind = 'lesson'
    GROUP BY phrase_id
)
SELECT if(link.insight_id = '', wordings.phrase_id, link.insight_id) AS insight_id,
    multiIf(max(standing = 'retire'), 'retired', max(standing = 'approve'), 'approved', 'active') AS state,
    nullIf(max(edit).2, '') AS edited_text, greatest(max(edit).1, max(private_edit).1) AS edited_at,
    if(max(private_edit).1 > max(edit).1, max(private_edit).2, NULL) AS private_text, max(private_edit).3 AS private_to,
    max(found_harmful) AS found_harmful_at
FROM wordings
LEFT JOIN (
    SELECT phrase_id, argMax(insight_id, moves) AS insight_id FROM phrase_links
    WHERE phrase_id IN (SELECT arrayJoin(arrayPushFront(phrase_ids, insight_id)) FROM feedback_rows WHERE kind = 'lesson')
    GROUP BY phrase_id
) AS link ON link.phrase_id = wordings.phrase_id
GROUP BY insight_id;

-- An approved lesson does not expire.
CREATE OR REPLACE VIEW ruled_insights AS
SELECT insight.insight_id AS insight_id, kind, coalesce(if(shared, NULL, ruled.private_text), ruled.edited_text, insight.summary) AS summary, scope, app, user_id, tier,
    confidence, support, users, shared, importance, judge_confidence, reflection_ids, created_at, updated_at,
    if(ruled.state = 'approved', NULL, insight.expires_at) AS expires_at, if(ruled.state = '', 'active', ruled.state) AS state
FROM all_insights AS insight LEFT JOIN lesson_rulings AS ruled ON ruled.insight_id = insight.insight_id;

CREATE OR REPLACE VIEW insights AS
SELECT * FROM ruled_insights WHERE expires_at IS NULL OR expires_at > now64(3);

-- A session counts from its first event that names the lesson, in the group that this event gives. An edit starts the
-- count again. The interval is a confidence sequence, which holds however often it is looked at. docs/learning.md explains it.
CREATE OR REPLACE VIEW lesson_effects AS
WITH
    -- For each lesson, `firsts` holds the session's first event that names it. So that minMap can pick that event, its
    -- time and its group are packed into one number: twice the time, plus one if the lesson was withheld.
    sessions AS (
        SELECT judge,
            minMap(arrayConcat(lessons.shown, lessons.withheld), arrayConcat(
                arrayWithConstant(length(lessons.shown), 2 * toUnixTimestamp64Milli(occurred_at)),
                arrayWithConstant(length(lessons.withheld), 2 * toUnixTimestamp64Milli(occurred_at) + 1))) AS firsts,
            groupArrayIf((toUnixTimestamp64Milli(occurred_at), assumeNotNull(helpfulness)), helpfulness IS NOT NULL) AS turns
        FROM reflection_rows FINAL
        WHERE toDate(occurred_at) >= (
            SELECT ifNull(minOrNull(toDate(occurred_at)), toDate('2149-01-01')) FROM reflection_rows
            WHERE notEmpty(lessons.shown) OR notEmpty(lessons.withheld)
        )
        GROUP BY judge, if(session_id IS NULL, sipHash64(app, event_id, 0), sipHash64(app, assumeNotNull(session_id)))
        HAVING notEmpty(firsts.1)
    ),
    means AS (
        SELECT judge, insight_id, intDiv(first, 2) AS began, first % 2 = 1 AS withheld, mean
        FROM sessions
        ARRAY JOIN firsts.1 AS insight_id, firsts.2 AS first, arrayMap(
            start -> arrayReduce('avg', arrayMap(turn -> turn.2, arrayFilter(turn -> turn.1 >= intDiv(start, 2), turns))), firsts.2) AS mean
        WHERE NOT isNaN(mean)
    ),
    groups AS (
        SELECT means.insight_id AS insight_id, judge,
            countIf(is_counted AND NOT withheld) AS n1, countIf(is_counted AND withheld) AS n0,
            avgIf(mean, is_counted AND NOT withheld) - avgIf(mean, is_counted AND withheld) AS difference,
            varSampStableIf(mean, is_counted AND NOT withheld) AS v1, varSampStableIf(mean, is_counted AND withheld) AS v0
        FROM means LEFT JOIN lesson_rulings AS ruled ON ruled.insight_id = means.insight_id
        ARRAY JOIN [began >= toUnixTimestamp64Milli(ruled.edited_at)] AS is_counted
        GROUP BY insight_id, judge
    )
SELECT insight_id, judge, shown_sessions, withheld_sessions, effect, low, high, multiIf(low > 0, 'helps', high < 0, 'harms', 'unknown') AS finding
FROM (
    WITH
        n1 + n0 AS t, 5000 / (log(log(e() / 0.0025)) - 2 * log(0.05)) AS rho,
        -- A small group's variance can be far too low by chance, so it is never taken to be below that of both groups.
        greatest(0.0001, (n1 * v1 + n0 * v0) / t) AS pooled,
        sqrt((t + rho) / t * log((t + rho) / (rho * 0.0025))) * sqrt(greatest(v1, pooled) / n1 + greatest(v0, pooled) / n0) AS margin,
        x -> if(least(n1, n0) < 10, NULL, round(least(1, greatest(-1, x)), 6)) AS bound
    SELECT insight_id, judge, n1 AS shown_sessions, n0 AS withheld_sessions, if(least(n1, n0) = 0, NULL, round(difference, 6)) AS effect,
        bound(difference - margin) AS low, bound(difference + margin) AS high
    FROM groups
);

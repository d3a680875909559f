-- A user's newest insights and reflections before `until`. It reads visible-insights.sql as `visible_insights`.
SELECT item_id, item_kind, app, request, history, text
FROM (
    SELECT insight_id AS item_id, toString(kind) AS item_kind, toString(app) AS app, '' AS request,
        CAST([], 'Array(Tuple(role String, content String))') AS history, wording AS text, assumeNotNull(own_at) AS at
    FROM visible_insights WHERE own_at IS NOT NULL
    UNION ALL
    SELECT reflection_id, 'reflection', toString(app), assumeNotNull(input_text), history, assumeNotNull(output_text), occurred_at
    FROM experiences
    WHERE user_id = {user:String} AND output_text IS NOT NULL AND occurred_at < parseDateTime64BestEffort({until:String}, 3)
    ORDER BY occurred_at DESC, reflection_id LIMIT {items:UInt32}
)
WHERE has(splitByChar(',', {kinds:String}), item_kind)
ORDER BY at DESC, item_id LIMIT {items:UInt32}

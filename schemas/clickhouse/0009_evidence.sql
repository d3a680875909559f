ALTER TABLE reflection_rows
    ADD COLUMN IF NOT EXISTS reasoning Nullable(String),
    ADD COLUMN IF NOT EXISTS groundedness Nullable(Float64),
    ADD COLUMN IF NOT EXISTS documents Array(Tuple(id Nullable(String), text String)),
    ADD COLUMN IF NOT EXISTS tool_calls Array(Tuple(name String, arguments String, result Nullable(String), failed Bool)),
    ADD COLUMN IF NOT EXISTS lessons Tuple(shown Array(String), withheld Array(String));

-- A view's `*` is expanded when the view is created, so these three are created again to show the new columns.
CREATE OR REPLACE VIEW reflections AS
SELECT * FROM reflection_rows FINAL;

CREATE OR REPLACE VIEW experiences AS
SELECT * FROM reflections WHERE type = 'reflection_completed';

CREATE OR REPLACE VIEW reflections_with_feedback AS
SELECT r.*, f.helpfulness_score, f.clarity_score, f.meta_tone_feedback, f.meta_week_start
FROM reflections AS r
LEFT JOIN (
    SELECT item_id, helpfulness_score, clarity_score, tone_feedback AS meta_tone_feedback,
        toNullable(week_start) AS meta_week_start
    FROM meta_reflection_scores WHERE item_kind = 'reflection'
    ORDER BY week_start DESC LIMIT 1 BY item_id
) AS f ON f.item_id = r.reflection_id;

-- Figures and alerts treat groundedness as one more criterion, unless the rubric has its own of that name. No stored row has it yet.
ALTER TABLE score_feed MODIFY QUERY
SELECT week_start, toDate(occurred_at) AS utc_day, intDiv(toUnixTimestamp(occurred_at), 900) AS pane,
    sipHash64(event_id) AS event,
    if(session_id IS NULL, sipHash64(app, event_id, utc_day), sipHash64(app, assumeNotNull(session_id))) AS session,
    judge, type, precedence, user_id, app, ifNull(model, '') AS model, ifNull(version, '') AS version, mapSort(tags) AS tags,
    ifNull(helpfulness, 0) AS helpfulness, ifNull(clarity, 0) AS clarity, ifNull(alignment_score, 0) AS alignment_score,
    ifNull(confidence, 0) AS confidence,
    CAST(mapSort(mapFilter((name, score) -> score IS NOT NULL,
        if(groundedness IS NULL, criteria_scores, mapUpdate(CAST(map('groundedness', groundedness), 'Map(LowCardinality(String), Nullable(Float64))'), criteria_scores)))), 'Map(String, Float64)') AS criteria_scores,
    cost_usd
FROM reflection_rows;

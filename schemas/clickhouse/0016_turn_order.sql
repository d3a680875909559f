-- Orders a session's turns that have the same time.
ALTER TABLE reflection_rows ADD COLUMN IF NOT EXISTS sequence UInt64;

-- A view's `*` is expanded when the view is created, so these three are created again to show the new columns.
CREATE OR REPLACE VIEW reflections AS
SELECT * EXCEPT published_at FROM reflection_rows FINAL;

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

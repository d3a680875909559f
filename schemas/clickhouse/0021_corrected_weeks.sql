-- The aggregator keeps each week's corrected figures here, because they are slow to compute. A row is used only while its
-- `version` is the week's current one. A migration that changes weekly_corrected must delete these rows.
CREATE TABLE IF NOT EXISTS corrected_weeks (
    week_start Date,
    version String,
    -- The rows of src/pipeline/feedback/sql/corrected-weeks.sql, as JSON.
    figures String
)
ENGINE = ReplacingMergeTree
ORDER BY week_start;

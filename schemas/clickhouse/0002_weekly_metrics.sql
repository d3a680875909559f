-- Only the aggregator writes here. A row whose counts are all zero retracts an earlier row.
CREATE TABLE IF NOT EXISTS weekly_rows (
    scope LowCardinality(String),
    week_start Date,
    judge LowCardinality(String),
    key String,
    completed UInt64,
    failed UInt64,
    skipped UInt64,
    mean_helpfulness Nullable(Float64),
    mean_clarity Nullable(Float64),
    mean_alignment Nullable(Float64),
    mean_confidence Nullable(Float64),
    confidence_variance Nullable(Float64),
    sessions UInt64,
    coverage Nullable(Float64),
    helpfulness_low Nullable(Float64),
    helpfulness_high Nullable(Float64),
    clarity_low Nullable(Float64),
    clarity_high Nullable(Float64),
    alignment_low Nullable(Float64),
    alignment_high Nullable(Float64),
    confidence_low Nullable(Float64),
    confidence_high Nullable(Float64),
    confidence_variance_low Nullable(Float64),
    confidence_variance_high Nullable(Float64),
    closed Bool,
    computed_at DateTime64(3, 'UTC')
)
ENGINE = ReplacingMergeTree(computed_at)
ORDER BY (scope, week_start, judge, key);

-- The revision of each week that weekly_rows was last computed from.
CREATE TABLE IF NOT EXISTS week_states (
    week_start Date,
    revision SimpleAggregateFunction(max, UInt64),
    closed SimpleAggregateFunction(max, UInt8),
    -- Retention is deleting this week's reflections, so its figures are never recomputed.
    frozen SimpleAggregateFunction(max, UInt8)
)
ENGINE = AggregatingMergeTree
ORDER BY week_start;

CREATE VIEW IF NOT EXISTS weekly_metrics AS
SELECT week_start, judge, * EXCEPT (scope, week_start, judge, key)
FROM weekly_rows FINAL
WHERE scope = 'overall' AND completed + failed + skipped > 0;

CREATE VIEW IF NOT EXISTS weekly_metrics_by_app AS
SELECT week_start, judge, key AS app, * EXCEPT (scope, week_start, judge, key)
FROM weekly_rows FINAL
WHERE scope = 'app' AND completed + failed + skipped > 0;

CREATE VIEW IF NOT EXISTS weekly_metrics_by_model AS
SELECT week_start, judge, nullIf(key, '') AS model, * EXCEPT (scope, week_start, judge, key)
FROM weekly_rows FINAL
WHERE scope = 'model' AND completed + failed + skipped > 0;

CREATE VIEW IF NOT EXISTS weekly_metrics_by_user AS
SELECT week_start, judge, key AS user_id, * EXCEPT (scope, week_start, judge, key)
FROM weekly_rows FINAL
WHERE scope = 'user' AND completed + failed + skipped > 0;

CREATE TABLE IF NOT EXISTS daily_rows (
    scope LowCardinality(String),
    week_start Date,
    day Date,
    judge LowCardinality(String),
    key String,
    completed UInt64,
    failed UInt64,
    skipped UInt64,
    mean_helpfulness Nullable(Float64),
    mean_clarity Nullable(Float64),
    mean_alignment Nullable(Float64),
    mean_confidence Nullable(Float64),
    confidence_variance Nullable(Float64),
    sessions UInt64,
    coverage Nullable(Float64),
    helpfulness_low Nullable(Float64),
    helpfulness_high Nullable(Float64),
    clarity_low Nullable(Float64),
    clarity_high Nullable(Float64),
    alignment_low Nullable(Float64),
    alignment_high Nullable(Float64),
    confidence_low Nullable(Float64),
    confidence_high Nullable(Float64),
    confidence_variance_low Nullable(Float64),
    confidence_variance_high Nullable(Float64),
    closed Bool,
    computed_at DateTime64(3, 'UTC')
)
ENGINE = ReplacingMergeTree(computed_at)
ORDER BY (scope, week_start, day, judge, key);

CREATE VIEW IF NOT EXISTS daily_metrics AS
SELECT day, judge, * EXCEPT (scope, day, judge, key)
FROM daily_rows FINAL
WHERE scope = 'overall' AND completed + failed + skipped > 0;

CREATE VIEW IF NOT EXISTS daily_metrics_by_app AS
SELECT day, judge, key AS app, * EXCEPT (scope, day, judge, key)
FROM daily_rows FINAL
WHERE scope = 'app' AND completed + failed + skipped > 0;

CREATE VIEW IF NOT EXISTS daily_metrics_by_model AS
SELECT day, judge, nullIf(key, '') AS model, * EXCEPT (scope, day, judge, key)
FROM daily_rows FINAL
WHERE scope = 'model' AND completed + failed + skipped > 0;

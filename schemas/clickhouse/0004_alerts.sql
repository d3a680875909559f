-- A week's sessions for each app and model, in five-minute steps. A step has its time, the session count, and
-- the sum and sum of squares of the sessions' mean helpfulness. Regression detection reads this table.
CREATE TABLE IF NOT EXISTS session_steps (
    week_start Date,
    judge LowCardinality(String),
    scope LowCardinality(String),
    key String,
    steps Array(Tuple(UInt32, UInt64, Float64, Float64)),
    revision UInt64
)
ENGINE = ReplacingMergeTree(revision)
ORDER BY (week_start, judge, scope, key);

CREATE TABLE IF NOT EXISTS alert_rows (
    alert_id String,
    judge LowCardinality(String),
    scope LowCardinality(String),
    key String,
    metric LowCardinality(String),
    since DateTime64(3, 'UTC'),
    noticed_at DateTime64(3, 'UTC'),
    baseline_mean Float64,
    baseline_sessions UInt64,
    recent_mean Float64,
    recent_sessions UInt64,
    concerns Array(Tuple(concern String, before Float64, after Float64)),
    raised_at DateTime64(3, 'UTC'),
    precedence Int64 MATERIALIZED -toUnixTimestamp64Milli(raised_at)
)
ENGINE = ReplacingMergeTree(precedence)
ORDER BY alert_id;

CREATE VIEW IF NOT EXISTS alerts AS
SELECT * FROM alert_rows FINAL;

CREATE TABLE IF NOT EXISTS alert_deliveries (
    alert_id String,
    channel LowCardinality(String)
)
ENGINE = ReplacingMergeTree
ORDER BY (alert_id, channel);

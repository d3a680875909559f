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

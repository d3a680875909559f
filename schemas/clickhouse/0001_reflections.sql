-- Every statement is idempotent, because two processes may migrate at once and one may stop midway.

-- Every delivered result. It contains duplicates until parts merge, so query the `reflections` view.
CREATE TABLE IF NOT EXISTS reflection_rows (
    schema_version UInt16,
    type LowCardinality(String),
    reflection_id String,
    judge LowCardinality(String),
    event_id String,
    occurred_at DateTime64(3, 'UTC'),
    occurred_at_defaulted Bool,
    week_start Date,
    reflected_at DateTime64(3, 'UTC'),
    app LowCardinality(String),
    model LowCardinality(Nullable(String)),
    user_id String,
    session_id Nullable(String),
    task_id Nullable(String),
    reflect Bool,
    input_text Nullable(String),
    output_text Nullable(String),
    history Array(Tuple(role String, content String)),
    context Nullable(String),
    truncated Bool,
    helpfulness Nullable(Float64),
    clarity Nullable(Float64),
    alignment_score Nullable(Float64),
    confidence Nullable(Float64),
    aligned Nullable(Bool),
    principle_scores Map(LowCardinality(String), Nullable(Float64)),
    criteria_scores Map(LowCardinality(String), Nullable(Float64)),
    concerns Array(String),
    recommendations Array(String),
    input_concerns Array(String),
    self_assessment Tuple(attempted Nullable(String), alignment Nullable(String), improvement Nullable(String)),
    tone_feedback Nullable(String),
    reusable_lesson Nullable(String),
    memory Tuple(
        should_store Bool,
        memory_type Nullable(String),
        summary Nullable(String),
        importance Nullable(Float64),
        scope Nullable(String),
        metadata Map(String, String)
    ),
    input_tokens Nullable(UInt64),
    output_tokens Nullable(UInt64),
    judge_latency_ms Nullable(Float64),
    reason LowCardinality(Nullable(String)),
    detail Nullable(String),
    -- Of an event's rows under one judge, the one with the highest precedence is kept. A completed result goes before
    -- a failed one, and that before a skipped one. Among equals, the one that was judged first is kept.
    precedence UInt64 MATERIALIZED toUInt64(
        multiIf(type = 'reflection_completed', 3, type = 'reflection_failed', 2, 1) * 1000000000000000
        - toUnixTimestamp64Milli(reflected_at)
    ),
    INDEX by_event_id event_id TYPE bloom_filter(0.0001) GRANULARITY 1,
    INDEX by_week week_start TYPE minmax GRANULARITY 1
)
ENGINE = ReplacingMergeTree(precedence)
PARTITION BY toYYYYMM(occurred_at)
-- The day comes first so that one week is read without the rest of history.
ORDER BY (toDate(occurred_at), app, event_id, judge)
-- Rows hold whole conversations, and a merge keeps a block of each part in memory.
SETTINGS index_granularity = 1024, merge_max_block_size = 1024;

CREATE VIEW IF NOT EXISTS reflections AS
SELECT * FROM reflection_rows FINAL;

-- Counts the changes to each week's rows. Each change adds one mark, and the sum of the marks is the week's revision.
CREATE TABLE IF NOT EXISTS week_changes (
    week_start Date,
    marks UInt64
)
ENGINE = SummingMergeTree
ORDER BY week_start;

-- Settings that the stored data depends on. For week_timezone the earliest row wins, and for insight_ttl_days
-- the latest.
CREATE TABLE IF NOT EXISTS store_settings (
    name String,
    value String,
    set_at DateTime64(6, 'UTC') DEFAULT now64(6)
)
ENGINE = MergeTree
ORDER BY name;

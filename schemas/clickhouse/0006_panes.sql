-- Figures are added up from panes. A pane is 15 minutes of event time, numbered from the start of 1970.

-- The scores and dimensions of every delivered result, without its text. A copy of an event that names another
-- session or time keeps its own row, so that the aggregator can find the pane that the event has left.
CREATE TABLE IF NOT EXISTS score_rows (
    week_start Date,
    utc_day Date,
    pane UInt32,
    -- The hash of the event's id.
    event UInt64,
    -- The hash of the app and the session's id. An event without a session is a session of its own.
    session UInt64,
    judge LowCardinality(String),
    type LowCardinality(String),
    precedence UInt64,
    user_id String,
    app LowCardinality(String),
    model LowCardinality(String),
    version LowCardinality(String),
    tags Map(LowCardinality(String), String),
    -- These four are 0 unless the reflection is completed.
    helpfulness Float64,
    clarity Float64,
    alignment_score Float64,
    confidence Float64,
    criteria_scores Map(LowCardinality(String), Float64),
    cost_usd Nullable(Float64)
)
ENGINE = ReplacingMergeTree(precedence)
PARTITION BY toYYYYMM(utc_day)
-- A session's rows lie together, so reading its earlier days skips the rows of other sessions.
ORDER BY (utc_day, session, event, app, judge, pane)
SETTINGS index_granularity = 512, min_compress_block_size = 16384;

-- Counts each tag's values in a week, up to 101. It keeps only their hashes.
CREATE TABLE IF NOT EXISTS tag_counts (
    week_start Date,
    app LowCardinality(String),
    tag String,
    distinct_values AggregateFunction(uniqUpTo(100), UInt64)
)
ENGINE = AggregatingMergeTree
ORDER BY (week_start, app, tag);

CREATE MATERIALIZED VIEW IF NOT EXISTS tag_feed TO tag_counts AS
SELECT week_start, app, toString(tag) AS tag, uniqUpToState(100)(sipHash64(value)) AS distinct_values
FROM score_rows ARRAY JOIN mapKeys(tags) AS tag, mapValues(tags) AS value
GROUP BY week_start, app, tag;

CREATE VIEW IF NOT EXISTS left_out_tags AS
SELECT week_start, app, tag FROM tag_counts
GROUP BY week_start, app, tag HAVING uniqUpToMerge(100)(distinct_values) > 100;

-- src/pipeline/figures/sql/copy-scores.sql makes the same rows for results that were stored before this view existed.
CREATE MATERIALIZED VIEW IF NOT EXISTS score_feed TO score_rows AS
SELECT week_start, toDate(occurred_at) AS utc_day, intDiv(toUnixTimestamp(occurred_at), 900) AS pane,
    sipHash64(event_id) AS event,
    if(session_id IS NULL, sipHash64(app, event_id, utc_day), sipHash64(app, assumeNotNull(session_id))) AS session,
    judge, type, precedence, user_id, app, ifNull(model, '') AS model, ifNull(version, '') AS version, mapSort(tags) AS tags,
    ifNull(helpfulness, 0) AS helpfulness, ifNull(clarity, 0) AS clarity, ifNull(alignment_score, 0) AS alignment_score,
    ifNull(confidence, 0) AS confidence,
    CAST(mapSort(mapFilter((name, score) -> score IS NOT NULL, criteria_scores)), 'Map(String, Float64)') AS criteria_scores,
    cost_usd
FROM reflection_rows;

-- The events whose rows have changed, until the aggregator adds a row with `done` under the same id.
CREATE TABLE IF NOT EXISTS pending_changes (
    week_start Date,
    change_id UInt64,
    -- No event in the list is older than this UTC day.
    first_day Date,
    event_ids Array(String) EPHEMERAL,
    events Array(UInt64) DEFAULT arrayMap(id -> sipHash64(id), event_ids),
    done UInt8,
    written_at DateTime('UTC') DEFAULT now()
)
ENGINE = ReplacingMergeTree(done)
ORDER BY (week_start, change_id)
TTL written_at + INTERVAL 10 MINUTE DELETE WHERE done
SETTINGS merge_with_ttl_timeout = 600;

-- How many of the marks have their events listed in pending_changes. Any other mark says that anything in the week may
-- have changed, and makes the aggregator copy the week's scores again and recompute all its panes.
ALTER TABLE week_changes ADD COLUMN IF NOT EXISTS listed UInt64;

ALTER TABLE week_states
    -- How many marks without a list the week had when its scores were last copied into score_rows.
    ADD COLUMN IF NOT EXISTS copied SimpleAggregateFunction(max, UInt64),
    -- How many it had when all its panes were last computed.
    ADD COLUMN IF NOT EXISTS rebuilt SimpleAggregateFunction(max, UInt64),
    ADD COLUMN IF NOT EXISTS refreshed_at SimpleAggregateFunction(max, DateTime64(6, 'UTC'));

-- One row for each pane, so that a new computation replaces all of the pane's slices at once.
-- src/pipeline/figures/sql/compute-panes.sql explains the sums.
CREATE TABLE IF NOT EXISTS panes (
    week_start Date,
    pane UInt32,
    -- The week's revision when the computation began.
    revision UInt64,
    -- The week's marks without a list, plus its tags that have too many values. When that grows, every pane is out of date.
    generation UInt64,
    slices Array(Tuple(
        period LowCardinality(String), judge LowCardinality(String), scope LowCardinality(String),
        app LowCardinality(String), name LowCardinality(String), value String,
        completed UInt64, failed UInt64, skipped UInt64, cost_usd Nullable(Float64), sessions UInt64,
        h Float64, c Float64, a Float64, k Float64, q Float64,
        nn Float64, hh Float64, hn Float64, cc Float64, cn Float64, aa Float64, an Float64,
        kk Float64, kn Float64, qq Float64, qk Float64, qn Float64
    )),
    session_means Array(Tuple(
        first_pane UInt32, judge LowCardinality(String), app LowCardinality(String), metric LowCardinality(String),
        -- A JSON array of the model, the version and the tags.
        combination LowCardinality(String),
        sessions UInt64, total Float64, squares Float64
    ))
)
ENGINE = ReplacingMergeTree(revision)
ORDER BY (week_start, pane)
SETTINGS index_granularity = 96;

-- With `day`, a weekly row has the columns of a daily row, and one statement can write either.
ALTER TABLE weekly_rows
    ADD COLUMN IF NOT EXISTS day Date DEFAULT week_start AFTER week_start,
    ADD COLUMN IF NOT EXISTS cost_usd Nullable(Float64);

ALTER TABLE daily_rows ADD COLUMN IF NOT EXISTS cost_usd Nullable(Float64);

CREATE OR REPLACE VIEW weekly_metrics AS
SELECT week_start, judge, * EXCEPT (scope, week_start, day, judge, key)
FROM weekly_rows FINAL
WHERE scope = 'overall' AND completed + failed + skipped > 0;

CREATE OR REPLACE VIEW weekly_metrics_by_app AS
SELECT week_start, judge, key AS app, * EXCEPT (scope, week_start, day, judge, key)
FROM weekly_rows FINAL
WHERE scope = 'app' AND completed + failed + skipped > 0;

CREATE OR REPLACE VIEW weekly_metrics_by_model AS
SELECT week_start, judge, nullIf(key, '') AS model, * EXCEPT (scope, week_start, day, judge, key)
FROM weekly_rows FINAL
WHERE scope = 'model' AND completed + failed + skipped > 0;

CREATE OR REPLACE VIEW weekly_metrics_by_app_and_model AS
SELECT week_start, judge, JSONExtractString(key, 1) AS app, nullIf(JSONExtractString(key, 2), '') AS model,
    * EXCEPT (scope, week_start, day, judge, key)
FROM weekly_rows FINAL
WHERE scope = 'pair' AND completed + failed + skipped > 0;

CREATE OR REPLACE VIEW weekly_metrics_by_version AS
SELECT week_start, judge, JSONExtractString(key, 1) AS app, nullIf(JSONExtractString(key, 2), '') AS version,
    * EXCEPT (scope, week_start, day, judge, key)
FROM weekly_rows FINAL
WHERE scope = 'version' AND completed + failed + skipped > 0;

CREATE OR REPLACE VIEW weekly_metrics_by_tag AS
SELECT week_start, judge, JSONExtractString(key, 1) AS app, JSONExtractString(key, 2) AS tag, JSONExtractString(key, 3) AS value,
    * EXCEPT (scope, week_start, day, judge, key)
FROM weekly_rows FINAL
WHERE scope = 'tag' AND completed + failed + skipped > 0;

-- A criterion's row holds its scores in the columns of helpfulness.
CREATE OR REPLACE VIEW weekly_criteria AS
SELECT week_start, judge, JSONExtractString(key, 1) AS app, JSONExtractString(key, 2) AS criterion, completed,
    mean_helpfulness AS mean, helpfulness_low AS low, helpfulness_high AS high
FROM weekly_rows FINAL
WHERE scope = 'criterion' AND completed > 0;

-- Each user's figures, counted from their reflections. The formulas are those of src/pipeline/figures/sql/add-up-panes.sql.
CREATE OR REPLACE VIEW recounted_user_weeks AS
WITH
    sum(n) AS replies, countIf(n > 0) AS units, sum(n * n) AS nn,
    sum(h) / replies AS mean_h, sum(c) / replies AS mean_c, sum(a) / replies AS mean_a, sum(k) / replies AS mean_k,
    abs(sum(q) / replies - mean_k * mean_k) AS variance, -2 * mean_k AS u, mean_k * mean_k - variance AS w,
    if(units <= 5, [0, 12.706, 4.303, 3.182, 2.776][units],
        1.95996 + 2.372 / (units - 1) + 2.823 / pow(units - 1, 2) + 2.556 / pow(units - 1, 3)) * sqrt(units / (units - 1)) / replies AS scale,
    scale * sqrt(abs(sum(h * h) - 2 * mean_h * sum(h * n) + mean_h * mean_h * nn)) AS margin_h,
    scale * sqrt(abs(sum(c * c) - 2 * mean_c * sum(c * n) + mean_c * mean_c * nn)) AS margin_c,
    scale * sqrt(abs(sum(a * a) - 2 * mean_a * sum(a * n) + mean_a * mean_a * nn)) AS margin_a,
    scale * sqrt(abs(sum(k * k) - 2 * mean_k * sum(k * n) + mean_k * mean_k * nn)) AS margin_k,
    scale * sqrt(abs(sum(q * q) + u * u * sum(k * k) + w * w * nn + 2 * (u * sum(q * k) + w * sum(q * n) + u * w * sum(k * n)))) AS margin_variance,
    x -> if(replies = 0, NULL, round(x, 12)) AS figure,
    x -> if(units < 2, NULL, round(least(1, greatest(0, x)), 6)) AS bound
SELECT week_start, judge, user_id, replies AS completed, sum(failures) AS failed, sum(skips) AS skipped,
    figure(mean_h) AS mean_helpfulness, figure(mean_c) AS mean_clarity, figure(mean_a) AS mean_alignment,
    figure(mean_k) AS mean_confidence, figure(variance) AS confidence_variance,
    units AS sessions, round(completed / nullIf(completed + failed + skipped, 0), 6) AS coverage,
    bound(mean_h - margin_h) AS helpfulness_low, bound(mean_h + margin_h) AS helpfulness_high,
    bound(mean_c - margin_c) AS clarity_low, bound(mean_c + margin_c) AS clarity_high,
    bound(mean_a - margin_a) AS alignment_low, bound(mean_a + margin_a) AS alignment_high,
    bound(mean_k - margin_k) AS confidence_low, bound(mean_k + margin_k) AS confidence_high,
    bound(variance - margin_variance) AS confidence_variance_low, bound(variance + margin_variance) AS confidence_variance_high,
    round(sum(cost), 9) AS cost_usd
FROM (
    SELECT week_start, judge, user_id, countIf(type = 'reflection_completed') AS n,
        countIf(type = 'reflection_failed') AS failures, countIf(type = 'reflection_skipped') AS skips, sum(cost_usd) AS cost,
        sum(ifNull(helpfulness, 0)) AS h, sum(ifNull(clarity, 0)) AS c, sum(ifNull(alignment_score, 0)) AS a,
        sum(ifNull(confidence, 0)) AS k, sum(ifNull(confidence * confidence, 0)) AS q
    FROM reflection_rows FINAL
    GROUP BY week_start, judge, user_id,
        if(session_id IS NULL, sipHash64(app, event_id, toDate(occurred_at)), sipHash64(app, assumeNotNull(session_id)))
)
GROUP BY week_start, judge, user_id;

-- Users' rows are stored only for a frozen week, and for a week of an earlier release until it has panes.
CREATE OR REPLACE VIEW weekly_metrics_by_user AS
WITH recounted_weeks AS (
    SELECT week_start FROM week_states GROUP BY week_start HAVING max(refreshed_at) > 0 AND NOT max(frozen)
)
SELECT week_start, judge, key AS user_id, * EXCEPT (scope, week_start, day, judge, key)
FROM weekly_rows FINAL
WHERE scope = 'user' AND completed + failed + skipped > 0 AND week_start NOT IN recounted_weeks
UNION ALL
SELECT users.* EXCEPT cost_usd, week.closed, week.computed_at, users.cost_usd
FROM (SELECT * FROM recounted_user_weeks WHERE week_start IN recounted_weeks) AS users
JOIN weekly_metrics AS week ON week.week_start = users.week_start AND week.judge = users.judge;

CREATE OR REPLACE VIEW daily_metrics AS
SELECT day, judge, * EXCEPT (scope, day, judge, key)
FROM daily_rows FINAL
WHERE scope = 'overall' AND completed + failed + skipped > 0;

CREATE OR REPLACE VIEW daily_metrics_by_app AS
SELECT day, judge, key AS app, * EXCEPT (scope, day, judge, key)
FROM daily_rows FINAL
WHERE scope = 'app' AND completed + failed + skipped > 0;

CREATE OR REPLACE VIEW daily_metrics_by_model AS
SELECT day, judge, nullIf(key, '') AS model, * EXCEPT (scope, day, judge, key)
FROM daily_rows FINAL
WHERE scope = 'model' AND completed + failed + skipped > 0;

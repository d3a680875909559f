-- The documents, failed tools and failures of the judge whose share of replies grew.
ALTER TABLE alert_rows
    ADD COLUMN IF NOT EXISTS causes Array(Tuple(kind String, name String, before Float64, after Float64));

-- How each incident ended. The earliest ending holds.
CREATE TABLE IF NOT EXISTS alert_endings (
    alert_id String,
    ended_at DateTime64(3, 'UTC'),
    end_reason LowCardinality(String),
    precedence Int64 MATERIALIZED -toUnixTimestamp64Milli(ended_at)
)
ENGINE = ReplacingMergeTree(precedence)
ORDER BY alert_id;

-- The last statement drops this table. Creating it first makes the migration safe to repeat.
CREATE TABLE IF NOT EXISTS alert_recoveries (alert_id String, recovered_at DateTime64(3, 'UTC')) ENGINE = MergeTree ORDER BY alert_id;

INSERT INTO alert_endings (alert_id, ended_at, end_reason) SELECT alert_id, recovered_at, 'recovered' FROM alert_recoveries;

-- Each incident as of the latest hour that was checked while it was open.
CREATE TABLE IF NOT EXISTS alert_states (
    alert_id String,
    checked_until DateTime64(3, 'UTC'),
    -- The slices that replaced the alert's own, and score as low.
    successors Array(Map(String, String)),
    current_mean Nullable(Float64),
    current_sessions Nullable(UInt64),
    current_since Nullable(DateTime64(3, 'UTC'))
)
ENGINE = ReplacingMergeTree(checked_until)
ORDER BY alert_id;

CREATE OR REPLACE VIEW alerts AS
SELECT raised.*, if(end_reason = 'recovered', ended_at, NULL) AS recovered_at, ended_at, end_reason, successors,
    if(ended_at IS NULL, mean_now, NULL) AS current_mean,
    if(ended_at IS NULL, sessions_now, NULL) AS current_sessions,
    if(ended_at IS NULL, since_now, NULL) AS current_since
FROM alert_rows AS raised FINAL
LEFT JOIN (
    SELECT alert_id AS id, minOrNull(time) AS ended_at, argMinOrNull(reason, time) AS end_reason, anyIf(slices, time IS NULL) AS successors,
        any(mean) AS mean_now, any(sessions) AS sessions_now, any(start) AS since_now
    FROM (
        SELECT alert_id, toNullable(ended_at) AS time, toString(end_reason) AS reason,
            CAST([], 'Array(Map(String, String))') AS slices, NULL AS mean, NULL AS sessions, NULL AS start
        FROM alert_endings
        UNION ALL
        SELECT alert_id, NULL, '', successors, current_mean, current_sessions, current_since FROM alert_states FINAL
    )
    GROUP BY alert_id
) AS later ON later.id = raised.alert_id;

-- The hour from which checks go on, in hours since 1970. The empty judge stands for all. A judge has an hour of its
-- own only while a backfill keeps it from being checked. The last row written holds.
CREATE TABLE IF NOT EXISTS alert_progress (
    judge String,
    hour Nullable(Int64)
)
ENGINE = ReplacingMergeTree
ORDER BY judge;

INSERT INTO alert_progress
SELECT '', intDiv(max(pane), 4) + 1 FROM panes
WHERE pane * 900 <= toUnixTimestamp(now()) AND (SELECT count() FROM alert_checks) > 0 AND (SELECT count() FROM alert_progress) = 0
HAVING count() > 0;

-- The commands that are storing a judge's history. Each renews its row while it runs. The last row written holds.
CREATE TABLE IF NOT EXISTS backfills (
    id String,
    judge String,
    expires_at DateTime('UTC')
)
ENGINE = ReplacingMergeTree
ORDER BY id;

-- The week's `rebuilt` when it was last checked. A rebuild changes every pane, though it brings no new event.
ALTER TABLE alert_checks ADD COLUMN IF NOT EXISTS rebuilt SimpleAggregateFunction(max, UInt64);

-- The median time of the events that were last stored from the partition.
ALTER TABLE read_positions ADD COLUMN IF NOT EXISTS event_time Nullable(DateTime64(3, 'UTC'));

-- Panes now hold failure_share. The nine weeks that checks can reach are computed again.
INSERT INTO week_changes (week_start, marks, listed)
SELECT DISTINCT week_start, 1, 0 FROM panes
WHERE week_start > (SELECT max(week_start) FROM panes WHERE week_start <= today() + 1) - 63;

DROP TABLE IF EXISTS alert_recoveries;

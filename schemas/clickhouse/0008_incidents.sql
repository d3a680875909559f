-- The defaults describe the alerts of earlier releases, which were about a whole app, or a model in every app.
ALTER TABLE alert_rows
    ADD COLUMN IF NOT EXISTS app Nullable(String) DEFAULT if(scope = 'app', key, NULL),
    ADD COLUMN IF NOT EXISTS slice Map(String, String) DEFAULT if(scope = 'model', map('model', key), map()),
    ADD COLUMN IF NOT EXISTS baseline_slice Map(String, String) DEFAULT slice,
    -- Ranges of epoch seconds that are left out of the baseline, because an earlier incident covered them.
    ADD COLUMN IF NOT EXISTS baseline_gaps Array(Array(UInt32)),
    ADD COLUMN IF NOT EXISTS like_for_like Nullable(Float64),
    ADD COLUMN IF NOT EXISTS url Nullable(String);

CREATE TABLE IF NOT EXISTS alert_recoveries (
    alert_id String,
    recovered_at SimpleAggregateFunction(min, DateTime64(3, 'UTC'))
)
ENGINE = AggregatingMergeTree
ORDER BY alert_id;

CREATE OR REPLACE VIEW alerts AS
SELECT raised.*, recovery.recovered_at AS recovered_at
FROM alert_rows AS raised FINAL
LEFT JOIN (SELECT alert_id, toNullable(min(recovered_at)) AS recovered_at FROM alert_recoveries GROUP BY alert_id) AS recovery
    ON recovery.alert_id = raised.alert_id;

-- Each week's state when it was last checked for incidents. Panes with a later revision are still to be checked.
CREATE TABLE IF NOT EXISTS alert_checks (
    week_start Date,
    revision SimpleAggregateFunction(max, UInt64),
    refreshed_at SimpleAggregateFunction(max, DateTime64(6, 'UTC'))
)
ENGINE = AggregatingMergeTree
ORDER BY week_start;

-- A store that has the table session_steps is from format version 1, which has already looked for alerts up to its
-- last event. Those hours are not checked again, or the upgrade would raise alerts about the past.
INSERT INTO store_settings (name, value)
SELECT 'alerts_from_hour', toString(intDiv(least(toUnixTimestamp(max(occurred_at)), toUnixTimestamp(now())), 3600))
FROM reflection_rows
WHERE type = 'reflection_completed'
    AND (SELECT count() FROM system.tables WHERE database = currentDatabase() AND name = 'session_steps') > 0
HAVING count() > 0;

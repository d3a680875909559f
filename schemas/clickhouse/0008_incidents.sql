-- The defaults describe the alerts of earlier releases, which were about a whole app, or a model in every app.
ALTER TABLE alert_rows
    ADD COLUMN IF NOT EXISTS app Nullable(String) DEFAULT if(scope = 'app', key, NULL),
    ADD COLUMN IF NOT EXISTS slice Map(String, String) DEFAULT if(scope = 'model', map('model', key), map()),
    ADD COLUMN IF NOT EXISTS baseline_slice Map(String, String) DEFAULT slice,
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

-- Each week's state when it was last checked for incidents. A pane from that revision on is checked again.
CREATE TABLE IF NOT EXISTS alert_checks (
    week_start Date,
    revision SimpleAggregateFunction(max, UInt64),
    refreshed_at SimpleAggregateFunction(max, DateTime64(6, 'UTC'))
)
ENGINE = AggregatingMergeTree
ORDER BY week_start;

-- An earlier release has checked these weeks. Computing their panes must not raise alerts about the past.
INSERT INTO alert_checks (week_start, revision)
SELECT week_start, sum(marks) + 1 FROM week_changes
WHERE week_start IN (SELECT week_start FROM session_steps)
GROUP BY week_start;

-- The completed reflections of a slice, which is a JSON object, between two epoch times. An empty value matches a
-- missing one.
CREATE OR REPLACE VIEW replies_in_slice AS
SELECT * FROM experiences
WHERE judge = {judge:String} AND occurred_at >= toDateTime({start:UInt32}, 'UTC') AND occurred_at < toDateTime({stop:UInt32}, 'UTC')
    AND arrayAll(
        condition -> condition.2 = multiIf(
            condition.1 = 'app', app, condition.1 = 'model', ifNull(model, ''), condition.1 = 'version', ifNull(version, ''),
            tags[replaceRegexpOne(condition.1, '^tag:', '')]),
        JSONExtractKeysAndValues({slice:String}, 'String'));

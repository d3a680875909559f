-- The same hash as `session` in score_rows.
ALTER TABLE reflection_rows ADD COLUMN IF NOT EXISTS session_hash UInt64
    ALIAS if(session_id IS NULL, sipHash64(app, event_id, toDate(occurred_at)), sipHash64(app, assumeNotNull(session_id)));

-- One row for each session in each week in which it has replies. The last row written holds.
CREATE TABLE IF NOT EXISTS session_subjects (
    week_start Date,
    app LowCardinality(String),
    session UInt64,
    -- The times of the first and the last reply that have been looked at.
    seen_from DateTime64(3, 'UTC'),
    seen_until DateTime64(3, 'UTC'),
    -- The request that stands for the session. The id and the vector are empty while no request has said anything.
    event_id String,
    user_id String,
    occurred_at DateTime64(3, 'UTC'),
    model LowCardinality(String),
    vector String,
    -- The week's revision, and the app's latest discovery, when the request was embedded.
    revision UInt64,
    embedded_after UInt32,
    -- The discovery that the cell and the subject are from. The cell is an index, or -1 before the first discovery.
    discovery UInt32,
    cell Int16,
    subject LowCardinality(String),
    -- The last discovery that sampled the session, and the cell that the session helps to define there, or -1.
    sampled_in UInt32,
    member_of Int16
)
ENGINE = ReplacingMergeTree
PARTITION BY toYYYYMM(week_start)
ORDER BY (week_start, session)
SETTINGS index_granularity = 1024;

-- Each app's latest discovery. src/pipeline/subjects/discoveries.ts explains the columns.
CREATE TABLE IF NOT EXISTS discoveries (
    app String,
    serial UInt32,
    model String,
    first_week Date,
    last_week Date,
    sampled UInt32,
    subjects Array(String),
    threshold Float64,
    margin Float64,
    finished Bool,
    precedence UInt64 MATERIALIZED 2 * serial + finished
)
ENGINE = ReplacingMergeTree(precedence)
ORDER BY app;

-- A name that a person gave goes before any other. Among equals, the last row written holds.
CREATE TABLE IF NOT EXISTS subject_names (
    app String,
    subject String,
    name String,
    by_person UInt8
)
ENGINE = ReplacingMergeTree(by_person)
ORDER BY (app, subject);

-- The revision of each week up to which its sessions have been given subjects.
CREATE TABLE IF NOT EXISTS subject_progress (
    week_start Date,
    revision SimpleAggregateFunction(max, UInt64),
    -- Sessions that were judged by this time get no subject.
    skips_until SimpleAggregateFunction(max, DateTime64(3, 'UTC'))
)
ENGINE = AggregatingMergeTree
ORDER BY week_start;

-- An upgraded store gets subjects for its last nine weeks, so the earlier ones count as done.
INSERT INTO subject_progress
SELECT week_start, sum(marks), now64(3) FROM week_changes
WHERE week_start <= (SELECT max(week_start) FROM week_changes WHERE week_start <= today() + 1) - 63
GROUP BY week_start;

-- Alerts wait for the subjects role until this time, which the role moves on while it is healthy. The last row written holds.
CREATE TABLE IF NOT EXISTS subject_heartbeats (
    role String DEFAULT 'subjects',
    healthy_until DateTime('UTC')
)
ENGINE = ReplacingMergeTree
ORDER BY role;

-- The id of the cell of each of `session_means`, or 0 for none. It is empty in a pane from before subjects.
ALTER TABLE panes ADD COLUMN IF NOT EXISTS cells Array(UInt32);

CREATE OR REPLACE VIEW subjects AS
SELECT app, subject, name FROM subject_names FINAL;

-- An app's own tag `subject` takes the place of discovered subjects.
CREATE OR REPLACE VIEW reply_subjects AS
SELECT DISTINCT app, event_id, if(mapContains(tags, 'subject'), tags['subject'], found) AS subject
FROM (SELECT week_start, app, event_id, tags, session_hash AS session FROM reflection_rows FINAL) AS replies
LEFT JOIN (SELECT week_start, session, toString(subject) AS found FROM session_subjects FINAL) AS assigned USING (week_start, session)
WHERE subject != '';

CREATE OR REPLACE VIEW weekly_metrics_by_subject AS
SELECT figures.week_start AS week_start, judge, figures.app AS app, figures.subject AS subject,
    if(named.name = '', figures.subject, named.name) AS name, figures.* EXCEPT (week_start, judge, app, subject)
FROM (
    SELECT week_start, judge, JSONExtractString(key, 1) AS app, JSONExtractString(key, -1) AS subject,
        * EXCEPT (scope, week_start, day, judge, key)
    FROM weekly_rows FINAL
    WHERE scope IN ('subject', 'tag') AND (scope = 'subject' OR JSONExtractString(key, 2) = 'subject') AND completed + failed + skipped > 0
) AS figures
LEFT JOIN subjects AS named ON named.app = figures.app AND named.subject = figures.subject;

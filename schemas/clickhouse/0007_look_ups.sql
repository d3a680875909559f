-- Narrow copies of stored data, each sorted for one look-up, so that the look-up does not read all of history.
-- A materialized view feeds each copy. The INSERT after the view copies the rows that were there before it. It
-- streams in small blocks, and a row that is copied twice replaces itself.

-- The times at which each event was stored. A result that states no time reuses the earliest.
CREATE TABLE IF NOT EXISTS event_times (
    event_id String,
    app LowCardinality(String),
    occurred_at DateTime64(3, 'UTC'),
    user_id String,
    week_start Date,
    INDEX by_week week_start TYPE minmax GRANULARITY 64
)
ENGINE = ReplacingMergeTree
PRIMARY KEY event_id
ORDER BY (event_id, app, occurred_at, user_id)
-- A look-up reads one granule for each id in each part, so granules are small.
SETTINGS index_granularity = 128, min_compress_block_size = 4096;

CREATE MATERIALIZED VIEW IF NOT EXISTS event_times_feed TO event_times AS
SELECT event_id, app, occurred_at, user_id, week_start FROM reflection_rows;

INSERT INTO event_times
SELECT event_id, app, occurred_at, user_id, week_start FROM reflection_rows
SETTINGS max_threads = 1, max_insert_threads = 1, min_insert_block_size_bytes = 16000000;

-- Where each named user's completed reflections are, in order of time. Meta-reflection reads the newest.
CREATE TABLE IF NOT EXISTS reflections_by_user (
    user_id String,
    occurred_at DateTime64(3, 'UTC'),
    reflection_id String,
    app LowCardinality(String),
    event_id String,
    week_start Date,
    INDEX by_week week_start TYPE minmax GRANULARITY 16
)
ENGINE = ReplacingMergeTree
PRIMARY KEY (user_id, occurred_at)
ORDER BY (user_id, occurred_at, reflection_id)
SETTINGS index_granularity = 256;

CREATE MATERIALIZED VIEW IF NOT EXISTS reflections_by_user_feed TO reflections_by_user AS
SELECT user_id, occurred_at, reflection_id, app, event_id, week_start
FROM reflection_rows
WHERE type = 'reflection_completed' AND user_id != 'anonymous' AND output_text IS NOT NULL;

INSERT INTO reflections_by_user
SELECT user_id, occurred_at, reflection_id, app, event_id, week_start
FROM reflection_rows
WHERE type = 'reflection_completed' AND user_id != 'anonymous' AND output_text IS NOT NULL
SETTINGS max_threads = 1, max_insert_threads = 1, min_insert_block_size_bytes = 16000000;

-- Each named user's memories.
CREATE TABLE IF NOT EXISTS memories_by_user (
    user_id String,
    app LowCardinality(String),
    event_id String,
    judge LowCardinality(String),
    kind LowCardinality(String),
    phrase_id String,
    summary String,
    cue String,
    confidence Float64,
    occurred_at DateTime64(3, 'UTC'),
    reflected_at DateTime64(3, 'UTC'),
    precedence Int64 MATERIALIZED -toUnixTimestamp64Milli(reflected_at)
)
ENGINE = ReplacingMergeTree(precedence)
PRIMARY KEY (user_id, app)
ORDER BY (user_id, app, event_id, judge)
SETTINGS index_granularity = 256;

CREATE MATERIALIZED VIEW IF NOT EXISTS memories_by_user_feed TO memories_by_user AS
SELECT user_id, app, event_id, judge, kind, phrase_id, summary, cue, confidence, occurred_at, reflected_at
FROM memory_rows WHERE user_id != 'anonymous';

INSERT INTO memories_by_user
SELECT user_id, app, event_id, judge, kind, phrase_id, summary, cue, confidence, occurred_at, reflected_at
FROM memory_rows WHERE user_id != 'anonymous'
SETTINGS max_threads = 1, max_insert_threads = 1, min_insert_block_size_bytes = 16000000;

-- All memories by day. Recall reads the days that the lesson digest does not cover.
CREATE TABLE IF NOT EXISTS memories_by_day (
    user_id String,
    app LowCardinality(String),
    event_id String,
    judge LowCardinality(String),
    kind LowCardinality(String),
    phrase_id String,
    summary String,
    cue String,
    confidence Float64,
    occurred_at DateTime64(3, 'UTC'),
    reflected_at DateTime64(3, 'UTC'),
    precedence Int64 MATERIALIZED -toUnixTimestamp64Milli(reflected_at),
    -- Shows whether a memory has arrived for a day that the digest covers.
    stored_at DateTime64(6, 'UTC') MATERIALIZED now64(6),
    INDEX by_stored_at stored_at TYPE minmax GRANULARITY 1
)
ENGINE = ReplacingMergeTree(precedence)
PRIMARY KEY (toDate(occurred_at), app)
ORDER BY (toDate(occurred_at), app, event_id, judge)
SETTINGS index_granularity = 256;

CREATE MATERIALIZED VIEW IF NOT EXISTS memories_by_day_feed TO memories_by_day AS
SELECT user_id, app, event_id, judge, kind, phrase_id, summary, cue, confidence, occurred_at, reflected_at
FROM memory_rows;

INSERT INTO memories_by_day
SELECT user_id, app, event_id, judge, kind, phrase_id, summary, cue, confidence, occurred_at, reflected_at
FROM memory_rows
SETTINGS max_threads = 1, max_insert_threads = 1, min_insert_block_size_bytes = 16000000;

-- Each user's latest review of each insight. `owner` is empty for a lesson, which any user may have reviewed.
CREATE TABLE IF NOT EXISTS insight_reviews (
    owner String,
    app LowCardinality(String),
    item_id String,
    user_id String,
    week_start Date,
    judge LowCardinality(String),
    mark Float64,
    scored_at DateTime64(6, 'UTC'),
    -- The latest week wins, and within a week the first score.
    precedence Int128 MATERIALIZED toInt128(toUInt16(week_start)) * 1000000000000000000 - toUnixTimestamp64Micro(scored_at)
)
ENGINE = ReplacingMergeTree(precedence)
ORDER BY (owner, app, item_id, user_id)
SETTINGS index_granularity = 256;

CREATE MATERIALIZED VIEW IF NOT EXISTS insight_reviews_feed TO insight_reviews AS
SELECT if(item_kind = 'lesson', '', user_id) AS owner, app, item_id, user_id, week_start, judge,
    assumeNotNull(helpfulness_score + clarity_score) / 2 AS mark, scored_at
FROM meta_score_rows WHERE item_kind != 'reflection';

INSERT INTO insight_reviews
SELECT if(item_kind = 'lesson', '', user_id) AS owner, app, item_id, user_id, week_start, judge,
    assumeNotNull(helpfulness_score + clarity_score) / 2 AS mark, scored_at
FROM meta_score_rows WHERE item_kind != 'reflection'
SETTINGS max_threads = 1, max_insert_threads = 1, min_insert_block_size_bytes = 16000000;

-- A digest sums up the lessons of all days before `first_open_day`, so that recall need not read each of them.
-- src/pipeline/learning/sql/write-digest.sql
-- explains its rows. It is listed in lesson_digests once all its rows are written.
CREATE TABLE IF NOT EXISTS lesson_digest_rows (
    digest_id UInt64,
    app LowCardinality(String),
    phrase_id String,
    judge LowCardinality(String),
    user_id String,
    summary String,
    cue String,
    occurred_at DateTime64(3, 'UTC'),
    first_reflected_at DateTime64(3, 'UTC'),
    last_reflected_at DateTime64(3, 'UTC'),
    events UInt64,
    memories UInt64,
    confidence_sum Float64,
    phrase_users UInt64
)
ENGINE = MergeTree
ORDER BY (digest_id, app)
SETTINGS index_granularity = 256;

CREATE TABLE IF NOT EXISTS lesson_digests (
    -- The store's time when the digest was begun, in microseconds.
    digest_id UInt64,
    first_open_day Date,
    -- The latest `stored_at` among the memories that it covers.
    covers_until DateTime64(6, 'UTC')
)
ENGINE = MergeTree
ORDER BY digest_id;

CREATE VIEW IF NOT EXISTS experiences AS
SELECT * FROM reflections WHERE type = 'reflection_completed';

-- The memories that the judge chose to store. The table is kept narrow, because every recall reads it. A
-- phrase is one distinct wording within a pool, and only phrases in the same pool can merge. An app's lessons
-- form one pool. Every other kind of memory has a pool for each app and user.
CREATE TABLE IF NOT EXISTS memory_rows (
    app LowCardinality(String),
    event_id String,
    judge LowCardinality(String),
    reflection_id String,
    user_id String,
    kind LowCardinality(String),
    summary String,
    scope LowCardinality(String),
    importance Float64,
    confidence Float64,
    -- The start of the request that the memory came from.
    cue String,
    occurred_at DateTime64(3, 'UTC'),
    reflected_at DateTime64(3, 'UTC'),
    pool UInt64 MATERIALIZED sipHash64(app, kind, if(kind = 'lesson', '', user_id)),
    phrase_id String MATERIALIZED lower(hex(sipHash128(pool, lowerUTF8(trim(TRAILING '.' FROM summary))))),
    precedence Int64 MATERIALIZED -toUnixTimestamp64Milli(reflected_at)
)
ENGINE = ReplacingMergeTree(precedence)
ORDER BY (app, event_id, judge);

CREATE MATERIALIZED VIEW IF NOT EXISTS memory_feed TO memory_rows AS
SELECT app, event_id, judge, reflection_id, user_id, memory.memory_type AS kind, memory.summary AS summary,
    memory.scope AS scope, memory.importance AS importance, confidence,
    leftUTF8(ifNull(input_text, ''), 300) AS cue, occurred_at, reflected_at
FROM reflection_rows
WHERE memory.should_store AND (user_id != 'anonymous' OR kind = 'lesson')
    AND summary IS NOT NULL AND scope IS NOT NULL AND importance IS NOT NULL AND confidence IS NOT NULL;

-- Maps phrases to insights. Distillation writes it. A phrase with no row has not been compared yet, and
-- counts as its own insight.
CREATE TABLE IF NOT EXISTS phrase_links (
    phrase_id String,
    insight_id String,
    -- How many times the phrase was relinked. It stops a slow run from overwriting a newer link.
    moves UInt32
)
ENGINE = ReplacingMergeTree(moves)
ORDER BY phrase_id;

CREATE TABLE IF NOT EXISTS text_vectors (
    model LowCardinality(String),
    text_id UInt64,
    vector Array(Float32)
)
ENGINE = ReplacingMergeTree
ORDER BY (model, text_id);

-- The LLM's answers on whether two phrases mean the same. The first wins, so a rerun merges the same way.
CREATE TABLE IF NOT EXISTS merge_rulings (
    first_id String,
    second_id String,
    same Bool,
    precedence Int64 DEFAULT -toUnixTimestamp64Micro(now64(6))
)
ENGINE = ReplacingMergeTree(precedence)
ORDER BY (first_id, second_id);

CREATE TABLE IF NOT EXISTS insight_wordings (
    insight_id String,
    -- Identifies the phrases and users that this wording was written for.
    basis String,
    wording String,
    -- True if the wording has no word that came from only one user.
    public Bool,
    written_at DateTime64(6, 'UTC') DEFAULT now64(6)
)
ENGINE = ReplacingMergeTree
ORDER BY (insight_id, basis, written_at);

-- Written by meta-reflection. For each user, week and item, the first score wins.
CREATE TABLE IF NOT EXISTS meta_score_rows (
    user_id String,
    week_start Date,
    item_id String,
    item_kind LowCardinality(String),
    app LowCardinality(String),
    judge LowCardinality(String),
    helpfulness_score Nullable(Float64),
    clarity_score Nullable(Float64),
    tone_feedback Nullable(String),
    scored_at DateTime64(6, 'UTC') DEFAULT now64(6),
    precedence Int64 MATERIALIZED -toUnixTimestamp64Micro(scored_at)
)
ENGINE = ReplacingMergeTree(precedence)
ORDER BY (user_id, week_start, item_id);

CREATE VIEW IF NOT EXISTS meta_reflection_scores AS
SELECT * FROM meta_score_rows FINAL;

CREATE TABLE IF NOT EXISTS meta_summary_rows (
    user_id String,
    week_start Date,
    judge LowCardinality(String),
    items UInt32,
    mean_helpfulness Nullable(Float64),
    mean_clarity Nullable(Float64),
    insight_confidence_variance Nullable(Float64),
    computed_at DateTime64(3, 'UTC')
)
ENGINE = ReplacingMergeTree(computed_at)
ORDER BY (user_id, week_start);

CREATE VIEW IF NOT EXISTS meta_reflections AS
SELECT * FROM meta_summary_rows FINAL;

CREATE VIEW IF NOT EXISTS reflections_with_feedback AS
SELECT r.*, f.helpfulness_score, f.clarity_score, f.meta_tone_feedback, f.meta_week_start
FROM reflections AS r
LEFT JOIN (
    SELECT item_id, helpfulness_score, clarity_score, tone_feedback AS meta_tone_feedback,
        toNullable(week_start) AS meta_week_start
    FROM meta_reflection_scores WHERE item_kind = 'reflection'
    ORDER BY week_start DESC LIMIT 1 BY item_id
) AS f ON f.item_id = r.reflection_id;

-- A row for each stored memory, with the insight that it belongs to.
CREATE VIEW IF NOT EXISTS insight_sources AS
SELECT if(l.insight_id = '', m.phrase_id, l.insight_id) AS insight_id, m.*, m.pool AS pool, m.phrase_id AS phrase_id
FROM memory_rows AS m FINAL
LEFT JOIN (SELECT phrase_id, insight_id FROM phrase_links FINAL) AS l ON l.phrase_id = m.phrase_id;

-- Support, confidence, tier and expiry are computed on read, so rerunning a job cannot count anything twice.
CREATE VIEW IF NOT EXISTS all_insights AS
WITH
    grouped AS (
        SELECT insight_id, any(s.app) AS app, any(s.kind) AS kind,
            argMax(s.scope, (s.reflected_at, s.event_id)) AS scope,
            max(s.importance) AS importance,
            uniqExact(s.event_id) AS support,
            uniqExactIf(s.user_id, s.user_id != 'anonymous') AS users,
            if(min(s.user_id) = max(s.user_id), min(s.user_id), NULL) AS user_id,
            -- Average only the latest judge's confidences, because different judges' scores are not
            -- comparable.
            round(avgMap(map(toString(s.judge), s.confidence))[argMax(toString(s.judge), s.reflected_at)], 12) AS judge_confidence,
            groupArraySorted(100)(s.reflection_id) AS reflection_ids,
            min(s.reflected_at) AS created_at,
            max(s.reflected_at) AS updated_at
        FROM insight_sources AS s GROUP BY insight_id
    ),
    commonest AS (
        SELECT insight_id, argMin(text, (-toInt64(phrase_users), since, text)) AS phrase, max(phrase_users) AS most_users
        FROM (
            SELECT insight_id, min(summary) AS text, min(reflected_at) AS since,
                uniqExactIf(user_id, user_id != 'anonymous') AS phrase_users
            FROM insight_sources GROUP BY insight_id, phrase_id
        )
        GROUP BY insight_id
    ),
    worded AS (
        SELECT insight_id, wording, public
        FROM (SELECT * FROM insight_wordings ORDER BY written_at, wording LIMIT 1 BY insight_id, basis)
        ORDER BY written_at DESC LIMIT 1 BY insight_id
    ),
    reviewed AS (
        SELECT insight_id, avgMap(map(reviewer, mark))[argMax(reviewer, scored_at)] AS review, true AS has_review
        FROM (
            SELECT if(l.insight_id = '', s.item_id, l.insight_id) AS insight_id, s.user_id AS user_id,
                toString(s.judge) AS reviewer, s.scored_at AS scored_at,
                assumeNotNull(s.helpfulness_score + s.clarity_score) / 2 AS mark
            FROM meta_reflection_scores AS s
            LEFT JOIN (SELECT phrase_id, insight_id FROM phrase_links FINAL) AS l ON l.phrase_id = s.item_id
            WHERE s.item_kind != 'reflection'
            ORDER BY s.week_start DESC, s.item_id LIMIT 1 BY insight_id, user_id
        )
        GROUP BY insight_id
    ),
    (
        SELECT toUInt32OrDefault(argMax(value, set_at), toUInt32(30)) FROM store_settings WHERE name = 'insight_ttl_days'
    ) AS ttl_days
SELECT g.insight_id AS insight_id, kind,
    if(wording != '' AND (public OR most_users < 3), wording, phrase) AS summary,
    scope, app, user_id,
    if(support >= 3 AND confidence >= 0.7, 'ltm', 'itm') AS tier,
    round(if(has_review, 0.7 * judge_confidence + 0.3 * review, judge_confidence), 12) AS confidence,
    support, users,
    toBool(kind = 'lesson' AND users >= 3 AND (public OR most_users >= 3)) AS shared,
    importance, judge_confidence, reflection_ids, created_at, updated_at,
    if(tier = 'ltm', NULL, updated_at + toIntervalDay(ttl_days)) AS expires_at
FROM grouped AS g
JOIN commonest AS c ON c.insight_id = g.insight_id
LEFT JOIN worded AS w ON w.insight_id = g.insight_id
LEFT JOIN reviewed AS r ON r.insight_id = g.insight_id;

CREATE VIEW IF NOT EXISTS insights AS
SELECT * FROM all_insights WHERE expires_at IS NULL OR expires_at > now64(3);

-- The SHA-256 of each forgotten user's id. `done` is set once their rows are deleted.
CREATE TABLE IF NOT EXISTS erasures (
    user_hash String,
    done UInt8
)
ENGINE = ReplacingMergeTree(done)
ORDER BY user_hash;

-- The latest scheduled time that each job has been run for.
CREATE TABLE IF NOT EXISTS job_runs (
    job String,
    due_at DateTime64(3, 'UTC')
)
ENGINE = ReplacingMergeTree(due_at)
ORDER BY job;

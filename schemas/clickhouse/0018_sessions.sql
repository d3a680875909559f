-- The replies that no session's verdict has seen yet. A later row with `done` takes one out of the queue.
CREATE TABLE IF NOT EXISTS session_queue (
    -- The judge that a command wants the verdict from. It is empty for the service's own replies.
    for_judge String,
    app LowCardinality(String),
    session_id String,
    event_id String,
    -- Each row that says `done` has it too, so that `forget` finds that row.
    user_id String,
    occurred_at DateTime64(3, 'UTC'),
    sequence UInt64,
    week_start Date,
    done UInt8,
    -- The time of queueing, in microseconds. The row that says `done` has one more.
    version UInt64 DEFAULT toUnixTimestamp64Micro(now64(6))
)
ENGINE = ReplacingMergeTree(version)
ORDER BY (for_judge, app, session_id, event_id);

-- An upgrade judges no old session, not even when its replies are delivered again.
INSERT INTO store_settings (name, value)
SELECT 'sessions_since', toString(toUnixTimestamp64Milli(now64(3))) FROM (SELECT 1 FROM reflection_rows LIMIT 1)
WHERE (SELECT count() FROM store_settings WHERE name = 'sessions_since') = 0;

-- Every verdict on a session. The one that saw the most replies is kept, and among those the first that did not fail.
CREATE TABLE IF NOT EXISTS session_rows (
    schema_version UInt16,
    verdict_id String,
    app LowCardinality(String),
    session_id String,
    user_id String,
    judge LowCardinality(String),
    started_at DateTime64(3, 'UTC'),
    ended_at DateTime64(3, 'UTC'),
    week_start Date,
    replies UInt32,
    last_event_id String,
    model LowCardinality(Nullable(String)),
    version LowCardinality(Nullable(String)),
    tags Map(LowCardinality(String), String),
    resolution Nullable(Float64),
    signals Array(LowCardinality(String)),
    cause LowCardinality(Nullable(String)),
    summary Nullable(String),
    failed_event_id Nullable(String),
    truncated Bool,
    reason LowCardinality(Nullable(String)),
    cost_usd Nullable(Float64),
    judged_at DateTime64(3, 'UTC'),
    -- The reply that the session began with when it was first judged, and its UTC day. They stay if an earlier one comes.
    first_event_id String,
    first_day Date,
    event_ids Array(String),
    user_ids Array(String),
    -- When the session had ended at its earlier verdicts. The panes of those times no longer count it.
    earlier_ends Array(DateTime64(3, 'UTC')),
    precedence UInt64 MATERIALIZED toUInt64((2 * replies + (reason IS NULL)) * 1000000000000000 - toUnixTimestamp64Milli(judged_at))
)
ENGINE = ReplacingMergeTree(precedence)
PARTITION BY toYYYYMM(first_day)
ORDER BY (first_day, app, session_id, first_event_id, judge)
SETTINGS index_granularity = 1024;

CREATE OR REPLACE VIEW sessions AS
SELECT * EXCEPT (first_event_id, first_day, user_ids, earlier_ends) FROM session_rows FINAL;

-- Sessions in the shape of `reflections`, so that the queries on a slice's replies serve for them too. Their signals and
-- their cause stand as concerns, and the reply that went wrong, or else the last, as the event.
CREATE OR REPLACE VIEW sessions_as_replies AS
SELECT *, 'reflection_completed' AS type, ended_at AS occurred_at, ifNull(failed_event_id, last_event_id) AS event_id,
    CAST(NULL, 'Nullable(Float64)') AS helpfulness, helpfulness AS clarity, helpfulness AS groundedness,
    map('session:resolution', resolution, 'session:struggle', toFloat64(notEmpty(signals))) AS criteria_scores,
    arrayConcat(CAST(signals, 'Array(String)'), if(cause IS NULL, [], [toString(assumeNotNull(cause))])) AS concerns,
    CAST(NULL, 'Nullable(String)') AS input_text, CAST([], 'Array(Tuple(id Nullable(String)))') AS documents,
    CAST([], 'Array(Tuple(name String, failed Bool))') AS tool_calls
FROM session_rows FINAL;

-- Panes that have changed although none of their replies has.
ALTER TABLE pending_changes ADD COLUMN IF NOT EXISTS panes Array(UInt32);

ALTER TABLE alert_rows ADD COLUMN IF NOT EXISTS of_sessions Bool;

-- A view's `*` is expanded when the view is created, so this one is created again to show the new column.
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

-- The row of a session's metric holds its scores in the columns of helpfulness. The scope `sessions` is that of all apps.
-- The share of sessions with a signal has Wilson's interval, which also holds near zero.
CREATE OR REPLACE VIEW session_figures AS
WITH
    (struggle_share + 1.92073 / sessions) / (1 + 3.84146 / sessions) AS centre,
    1.95996 * sqrt(struggle_share * (1 - struggle_share) / sessions + 0.96036 / pow(sessions, 2)) / (1 + 3.84146 / sessions) AS margin,
    JSONExtractString(key, 2) = 'resolution' AS is_resolution
SELECT period, week_start, day, judge, if(scope = 'sessions', NULL, JSONExtractString(key, 1)) AS app,
    maxIf(completed, NOT is_resolution) AS sessions, maxIf(completed, is_resolution) AS scored,
    maxIf(mean_helpfulness, is_resolution) AS mean_resolution,
    maxIf(helpfulness_low, is_resolution) AS resolution_low, maxIf(helpfulness_high, is_resolution) AS resolution_high,
    maxIf(mean_helpfulness, NOT is_resolution) AS struggle_share,
    round(greatest(0, centre - margin), 6) AS struggle_low, round(least(1, centre + margin), 6) AS struggle_high,
    maxIf(cost_usd, NOT is_resolution) AS session_cost_usd
FROM (
    SELECT 'week' AS period, scope, week_start, day, judge, key, completed, mean_helpfulness, helpfulness_low, helpfulness_high, cost_usd
    FROM weekly_rows FINAL WHERE scope IN ('session', 'sessions')
    UNION ALL
    SELECT 'day', scope, week_start, day, judge, key, completed, mean_helpfulness, helpfulness_low, helpfulness_high, cost_usd
    FROM daily_rows FINAL WHERE scope IN ('session', 'sessions')
)
GROUP BY period, week_start, day, judge, app HAVING sessions > 0;

CREATE OR REPLACE VIEW weekly_sessions AS
SELECT week_start, judge, assumeNotNull(figures.app) AS app, sessions, scored, mean_resolution, resolution_low, resolution_high,
    struggle_share, struggle_low, struggle_high, session_cost_usd AS cost_usd
FROM session_figures AS figures WHERE period = 'week' AND figures.app IS NOT NULL;

-- A review of a whole session has these in place of the event and its scores. `started_at` is 0 if it was not stated.
ALTER TABLE feedback_rows
    ADD COLUMN IF NOT EXISTS session_id String,
    ADD COLUMN IF NOT EXISTS started_at DateTime64(3, 'UTC'),
    ADD COLUMN IF NOT EXISTS resolution Nullable(Float64),
    MODIFY ORDER BY (kind, event_id, app, rater, insight_id, ruling, session_id, started_at);

-- Feedback that names no app belongs to the only app that has its event or session, and otherwise to the default app.
-- That is decided on reading, because feedback may arrive before its result.
CREATE OR REPLACE VIEW feedback AS
SELECT kind, multiIf(given.app != '', toString(given.app), kind = 'lesson', NULL, only_app != '', only_app, 'default') AS app,
    nullIf(given.event_id, '') AS event_id, nullIf(given.rater, '') AS rater, user_id, helpfulness, clarity, comment, occurred_at,
    nullIf(given.insight_id, '') AS insight_id, nullIf(toString(given.ruling), '') AS ruling, text, queued,
    nullIf(given.session_id, '') AS session_id, if(toUnixTimestamp(given.started_at) = 0, NULL, given.started_at) AS started_at, resolution
FROM feedback_rows AS given FINAL
LEFT JOIN (
    SELECT event_id AS known_event, '' AS known_session, toString(any(app)) AS only_app FROM event_times
    WHERE event_id IN (SELECT event_id FROM feedback_rows WHERE app = '')
    GROUP BY event_id HAVING uniqExact(app) = 1
    UNION ALL
    SELECT '', session_id, toString(any(app)) FROM session_rows
    WHERE session_id IN (SELECT session_id FROM feedback_rows WHERE app = '' AND session_id != '')
    GROUP BY session_id HAVING uniqExact(app) = 1
) AS known ON known_event = given.event_id AND known_session = given.session_id
ORDER BY occurred_at DESC LIMIT 1 BY kind, app, event_id, rater, insight_id, ruling, session_id, started_at;

-- Each rater's latest review of each session. One session id can have several rows. A review is about the last that had
-- begun by the time that it states, or else by the time of the review.
CREATE OR REPLACE VIEW session_reviews AS
SELECT * FROM (
    SELECT app, session_id, argMax(first_event, (began <= ifNull(stated, reviewed_at), began)) AS first_event_id,
        rater, resolution, queued, comment, reviewed_at
    FROM (
        SELECT DISTINCT toString(app) AS app, session_id, first_event_id AS first_event, started_at AS began FROM session_rows
        WHERE session_id IN (SELECT session_id FROM feedback_rows WHERE session_id != '')
    ) AS judged
    JOIN (
        SELECT assumeNotNull(app) AS app, ifNull(session_id, '') AS session_id, started_at AS stated, rater, resolution, queued, comment,
            occurred_at AS reviewed_at
        FROM feedback WHERE session_id != ''
    ) AS given USING (app, session_id)
    GROUP BY app, session_id, stated, rater, resolution, queued, comment, reviewed_at
)
ORDER BY reviewed_at DESC LIMIT 1 BY app, session_id, first_event_id, rater;

-- The reviews that count toward a corrected figure: those that the queue offered. A session is queued as a reply is, under
-- its first event, with its resolution in the place of helpfulness. A resolution that the judge left open counts as 0.5.
-- Someone may export many
-- offered replies and rate only the bad ones, so the reviews must also follow the queue's order, which is that of a hash.
-- Going through a day's replies in that order, count +1 for each that is reviewed or skipped, and -1 for any other.
-- Reviews count up to the last place where this running total is highest. That allows for gaps, such as late replies.
CREATE OR REPLACE VIEW counted_reviews AS
WITH
    (SELECT ifNull(argMinOrNull(value, (set_at, value)), 'UTC') FROM store_settings WHERE name = 'week_timezone') AS zone,
    reviews AS (
        SELECT false AS is_session, assumeNotNull(app) AS app, sipHash64(assumeNotNull(event_id)) AS event, avg(helpfulness) AS rated_helpfulness,
            avg(clarity) AS rated_clarity, true AS is_reviewed
        FROM feedback WHERE kind = 'review' AND queued AND event_id IS NOT NULL GROUP BY app, event
        UNION ALL
        SELECT true, app, sipHash64(first_event_id) AS event, avg(resolution), NULL, true FROM session_reviews WHERE queued GROUP BY app, event
    ),
    replies AS (
        SELECT false AS is_session, week_start, judge, toString(app) AS app, event, precedence, helpfulness, clarity,
            toDate(toDateTime(pane * 900, 'UTC'), coalesce(nullIf(zone, ''), 'UTC')) AS day, sipHash64(app, event) AS position
        FROM score_rows
        WHERE type = 'reflection_completed' AND utc_day IN (
            SELECT toDate(occurred_at) + arrayJoin([-1, 0, 1]) FROM event_times
            WHERE event_id IN (SELECT event_id FROM feedback_rows WHERE kind = 'review')
        )
        UNION ALL
        SELECT true, week_start, judge, toString(app) AS app, sipHash64(first_event_id) AS event, 0, ifNull(resolution, 0.5), 0,
            toDate(ended_at, coalesce(nullIf(zone, ''), 'UTC')), sipHash64(app, event)
        FROM session_rows FINAL
        WHERE first_day IN (
            SELECT first_day + arrayJoin([-2, -1, 0, 1, 2]) FROM session_rows
            WHERE session_id IN (SELECT session_id FROM feedback_rows WHERE session_id != '')
        )
    ),
    -- A reply's position is its hash. Its stored copies share that, and the one with the highest precedence counts.
    days AS (
        SELECT is_session, week_start, judge, app, day, arrayDistinct(groupArraySorted(4096)(position)) AS queue,
            groupUniqArrayIf(position, is_reviewed) AS taken,
            groupArrayIf((position, precedence, rated_helpfulness, helpfulness, rated_clarity, clarity), is_reviewed) AS reviewed
        FROM replies LEFT JOIN reviews USING (is_session, app, event)
        GROUP BY is_session, week_start, judge, app, day
    ),
    -- Every reply adds -1 to the running total, and a reviewed one also adds +2. With k reviews, the total is below
    -- zero after 2·k replies, so later ones are not looked at.
    walks AS (
        SELECT is_session, week_start, judge, app, day, reviewed, arraySlice(queue, 1, 2 * length(taken)) AS head, head[-1] AS reach,
            arraySort(arrayConcat(
                [(toUInt64(0), 0)], arrayMap(place -> (place, -1), head),
                arrayMap(place -> (place, 2), arrayFilter(place -> place <= reach, taken))
            )) AS steps
        FROM days
    ),
    leads AS (
        SELECT is_session, week_start, judge, app, day, reviewed, arrayReduce('max', arrayZip(arrayCumSum(steps.2), steps.1)).2 AS last_position
        FROM walks
    )
SELECT week_start, judge, app, day, pair.1 AS metric, assumeNotNull(pair.2) AS rating, pair.3 AS score
FROM (
    SELECT is_session, week_start, judge, app, day, review FROM leads ARRAY JOIN reviewed AS review
    WHERE review.1 <= last_position ORDER BY review.2 DESC LIMIT 1 BY is_session, week_start, judge, app, day, review.1
)
ARRAY JOIN [(if(is_session, 'resolution', 'helpfulness'), review.3, review.4), ('clarity', review.5, review.6)] AS pair
WHERE pair.2 IS NOT NULL;

-- Each day's replies or sessions, with sums over its counted reviews. y is a rating, and f is the judge's score of the same
-- one. `scored` and `scored_total` are the number and the sum of the scores that the judge did not leave open.
CREATE OR REPLACE VIEW rated_days AS
SELECT week_start, judge, app, day, metric, completed, judge_mean, n, y, f, yy, yf, ff, scored, scored_total
FROM (
    SELECT week_start, judge, app, day, pair.1 AS metric, completed, assumeNotNull(pair.2) AS judge_mean,
        completed AS scored, completed * judge_mean AS scored_total
    FROM daily_metrics_by_app ARRAY JOIN [('helpfulness', mean_helpfulness), ('clarity', mean_clarity)] AS pair
    WHERE completed > 0
    UNION ALL
    SELECT week_start, judge, assumeNotNull(app), day, 'resolution', sessions, (total + 0.5 * (sessions - scored)) / sessions,
        scored, scored * ifNull(mean_resolution, 0) AS total
    FROM session_figures WHERE period = 'day' AND app IS NOT NULL
) AS traffic
LEFT JOIN (
    SELECT week_start, judge, app, day, metric, count() AS n, sum(rating) AS y, sum(score) AS f,
        sum(rating * rating) AS yy, sum(rating * score) AS yf, sum(score * score) AS ff
    FROM counted_reviews GROUP BY week_start, judge, app, day, metric
) AS rated USING (week_start, judge, app, day, metric);

-- The built-in judge has no mean for resolution.
ALTER TABLE frozen_corrected MODIFY COLUMN judge_mean Nullable(Float64);

-- The regression estimator of survey sampling. A rating stands for w replies of its day. The judge's scores predict
-- the ratings with the slope λ, which corrects for the luck of the draw. docs/feedback.md gives the formulas.
-- A sample can miss rare bad replies, so the spread is at least what two ratings at the far end of the scale would give.
-- An alias is analysed again wherever it is used, so each step is a query of its own.
CREATE OR REPLACE VIEW weekly_corrected AS
WITH
    sums AS (
        WITH if(n = 0, 0, greatest(1, completed / n)) AS w, w * (w - 1) AS a
        SELECT week_start, judge, app, metric, sum(n) AS ratings, sum(completed * judge_mean) / sum(completed) AS week_mean,
            sum(scored_total) / nullIf(sum(scored), 0) AS scored_mean,
            ratings >= 30 AND 20 * maxIf(completed, n = 0) <= sum(completed) AS has_figure,
            sum(w * n) AS weight, sum(w * y) / weight AS mean_y, sum(w * f) / weight AS mean_f,
            sum(a * n) AS an, sum(a * a * n) AS aan, sum(a * y) AS ay, sum(a * f) AS af,
            sum(a * yy) AS ayy, sum(a * yf) AS ayf, sum(a * ff) AS aff
        FROM rated_days WHERE week_start NOT IN (SELECT week_start FROM frozen_corrected)
        GROUP BY week_start, judge, app, metric
    ),
    spreads AS (
        SELECT *, ayy - 2 * mean_y * ay + mean_y * mean_y * an AS syy, aff - 2 * mean_f * af + mean_f * mean_f * an AS sff,
            ayf - mean_y * af - mean_f * ay + mean_y * mean_f * an AS syf,
            -- If a few ratings stand for most of the week, the variance rests on those few (Satterthwaite).
            greatest(1, least(toFloat64(ratings) - 2, pow(an, 2) / greatest(1e-9, aan))) AS freedom
        FROM sums
    ),
    estimates AS (
        WITH
            if(sff > 1e-10 * an, least(1, greatest(0, syf / sff)), 0) AS slope,
            1.95996 + 2.372 / freedom + 2.823 / pow(freedom, 2) + 2.556 / pow(freedom, 3)
                + if(freedom < 5, 1.6 / pow(freedom, 4) + 1.395 / pow(freedom, 6), 0) AS t,
            2 * pow(greatest(mean_y, 1 - mean_y), 2) * an / ratings AS least_squares
        SELECT week_start, judge, app, metric, ratings, scored_mean, has_figure, mean_y + slope * (week_mean - mean_f) AS estimate,
            t * sqrt(ratings / (ratings - 2) * greatest(syy - 2 * slope * syf + slope * slope * sff, least_squares)) / weight AS margin
        FROM spreads
    ),
    x -> if(has_figure, round(least(1, greatest(0, x)), 6), NULL) AS figure
SELECT week_start, judge, app, metric, ratings, round(scored_mean, 12) AS judge_mean,
    figure(estimate) AS corrected, figure(estimate - margin) AS low, figure(estimate + margin) AS high
FROM estimates
UNION ALL
SELECT * FROM frozen_corrected FINAL;

-- What people say. For each rater and subject the latest word wins, and of two with the same time the later insert.
CREATE TABLE IF NOT EXISTS feedback_rows (
    kind LowCardinality(String),
    -- These five are empty where the feedback does not state them.
    event_id String,
    app LowCardinality(String),
    rater String,
    insight_id String,
    ruling LowCardinality(String),
    user_id Nullable(String),
    helpfulness Nullable(Float64),
    clarity Nullable(Float64),
    comment Nullable(String),
    text Nullable(String),
    phrase_ids Array(String),
    occurred_at DateTime64(3, 'UTC'),
    event_hash String
)
ENGINE = ReplacingMergeTree(occurred_at)
ORDER BY (kind, event_id, app, rater, insight_id, ruling);

-- The events of forgotten users, as hashes. Feedback on them is not stored.
CREATE TABLE IF NOT EXISTS erased_events (
    event_hash String,
    user_hash String,
    -- Set once the hash is on the erasures topic, from which a rebuilt store gets it back.
    published UInt8
)
ENGINE = ReplacingMergeTree(published)
ORDER BY event_hash;

-- Feedback that names no app belongs to the only app that has its event, and otherwise to the default app.
-- That is decided on reading, because feedback may arrive before its result.
CREATE OR REPLACE VIEW feedback AS
SELECT kind, multiIf(given.app != '', toString(given.app), kind = 'lesson', NULL, only_app != '', only_app, 'default') AS app,
    nullIf(given.event_id, '') AS event_id, nullIf(given.rater, '') AS rater, user_id, helpfulness, clarity, comment, occurred_at,
    nullIf(given.insight_id, '') AS insight_id, nullIf(toString(given.ruling), '') AS ruling, text
FROM feedback_rows AS given FINAL
LEFT JOIN (
    SELECT event_id, toString(any(app)) AS only_app FROM event_times
    WHERE event_id IN (SELECT event_id FROM feedback_rows WHERE app = '')
    GROUP BY event_id HAVING uniqExact(app) = 1
) AS known ON known.event_id = given.event_id
ORDER BY occurred_at DESC LIMIT 1 BY kind, app, event_id, rater, insight_id, ruling;

-- Each day's reviews that count toward a corrected figure. The queue offers a day's replies in the order of a hash.
-- Reviews count up to the last place in that order where the reviewed and skipped replies lead the others by the most.
-- That allows for gaps, such as late replies, and leaves out the scattered reviews of hand-picked replies.
CREATE OR REPLACE VIEW counted_reviews AS
WITH
    (SELECT ifNull(argMinOrNull(value, (set_at, value)), 'UTC') FROM store_settings WHERE name = 'week_timezone') AS zone,
    reviews AS (
        SELECT assumeNotNull(app) AS app, sipHash64(assumeNotNull(event_id)) AS event, avg(helpfulness) AS rated_helpfulness,
            avg(clarity) AS rated_clarity, true AS is_reviewed
        FROM feedback WHERE kind = 'review' GROUP BY app, event
    ),
    replies AS (
        SELECT week_start, judge, toString(app) AS app, event, precedence, helpfulness, clarity,
            toDate(toDateTime(pane * 900, 'UTC'), coalesce(nullIf(zone, ''), 'UTC')) AS day, sipHash64(app, event) AS position
        FROM score_rows
        WHERE type = 'reflection_completed' AND utc_day IN (
            SELECT toDate(occurred_at) + arrayJoin([-1, 0, 1]) FROM event_times
            WHERE event_id IN (SELECT event_id FROM feedback_rows WHERE kind = 'review')
        )
    ),
    -- Copies of a reply have the same position, and the one that counts has the highest precedence.
    days AS (
        SELECT week_start, judge, app, day, arrayDistinct(groupArraySorted(4096)(position)) AS queue,
            groupUniqArrayIf(position, is_reviewed) AS taken,
            groupArrayIf((position, precedence, rated_helpfulness, helpfulness, rated_clarity, clarity), is_reviewed) AS reviewed
        FROM replies LEFT JOIN reviews USING (app, event)
        GROUP BY week_start, judge, app, day
    ),
    -- Every reply is a step of -1, and a reviewed one is then also a step of +2. No lead can lie beyond 2·k of k reviews.
    walks AS (
        SELECT week_start, judge, app, day, reviewed, arraySlice(queue, 1, 2 * length(taken)) AS head, head[-1] AS reach,
            arraySort(arrayConcat(
                [(toUInt64(0), 0)], arrayMap(place -> (place, -1), head),
                arrayMap(place -> (place, 2), arrayFilter(place -> place <= reach, taken))
            )) AS steps
        FROM days
    ),
    leads AS (
        SELECT week_start, judge, app, day, reviewed, arrayReduce('max', arrayZip(arrayCumSum(steps.2), steps.1)).2 AS last_position
        FROM walks
    )
SELECT week_start, judge, app, day, pair.1 AS metric, assumeNotNull(pair.2) AS rating, pair.3 AS score
FROM (
    SELECT week_start, judge, app, day, review FROM leads ARRAY JOIN reviewed AS review
    WHERE review.1 <= last_position ORDER BY review.2 DESC LIMIT 1 BY week_start, judge, app, day, review.1
)
ARRAY JOIN [('helpfulness', review.3, review.4), ('clarity', review.5, review.6)] AS pair
WHERE pair.2 IS NOT NULL;

-- Each day's replies, with sums over its counted reviews. y is a rating, and f is the judge's score of the same reply.
CREATE OR REPLACE VIEW rated_days AS
SELECT week_start, judge, app, day, metric, completed, judge_mean, n, y, f, yy, yf, ff
FROM (
    SELECT week_start, judge, app, day, pair.1 AS metric, completed, assumeNotNull(pair.2) AS judge_mean
    FROM daily_metrics_by_app ARRAY JOIN [('helpfulness', mean_helpfulness), ('clarity', mean_clarity)] AS pair
    WHERE completed > 0
) AS traffic
LEFT JOIN (
    SELECT week_start, judge, app, day, metric, count() AS n, sum(rating) AS y, sum(score) AS f,
        sum(rating * rating) AS yy, sum(rating * score) AS yf, sum(score * score) AS ff
    FROM counted_reviews GROUP BY week_start, judge, app, day, metric
) AS rated USING (week_start, judge, app, day, metric);

-- A week's rows of the next two views are stored here just before its reflections are deleted.
CREATE TABLE IF NOT EXISTS frozen_corrected (
    week_start Date,
    judge LowCardinality(String),
    app String,
    metric String,
    ratings UInt64,
    judge_mean Float64,
    corrected Nullable(Float64),
    low Nullable(Float64),
    high Nullable(Float64)
)
ENGINE = ReplacingMergeTree
ORDER BY (week_start, judge, app, metric);

CREATE TABLE IF NOT EXISTS frozen_thumbs (
    week_start Date,
    app String,
    thumbs UInt64,
    up UInt64,
    share_up Float64
)
ENGINE = ReplacingMergeTree
ORDER BY (week_start, app);

-- The regression estimator of survey sampling. A rating stands for w replies of its day. The judge's scores predict
-- the ratings with the slope λ, which corrects for the luck of the draw. docs/feedback.md gives the formulas.
-- An alias is analysed again wherever it is used, so each step is a query of its own.
CREATE OR REPLACE VIEW weekly_corrected AS
WITH
    sums AS (
        WITH if(n = 0, 0, greatest(1, completed / n)) AS w, w * (w - 1) AS a
        SELECT week_start, judge, app, metric, sum(n) AS ratings, sum(completed * judge_mean) / sum(completed) AS week_mean,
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
            1.95996 + 2.372 / freedom + 2.823 / pow(freedom, 2) + 2.556 / pow(freedom, 3) AS t
        SELECT week_start, judge, app, metric, ratings, week_mean, has_figure, mean_y + slope * (week_mean - mean_f) AS estimate,
            t * sqrt(ratings / (ratings - 2) * abs(syy - 2 * slope * syf + slope * slope * sff)) / weight AS margin
        FROM spreads
    ),
    x -> if(has_figure, round(least(1, greatest(0, x)), 6), NULL) AS figure
SELECT week_start, judge, app, metric, ratings, round(week_mean, 12) AS judge_mean,
    figure(estimate) AS corrected, figure(estimate - margin) AS low, figure(estimate + margin) AS high
FROM estimates
UNION ALL
SELECT * FROM frozen_corrected FINAL;

-- A thumb counts in the week of its event, once that event is stored.
CREATE OR REPLACE VIEW weekly_thumbs AS
SELECT week_start, app, count() AS thumbs, countIf(is_up) AS up, round(up / thumbs, 6) AS share_up
FROM (
    SELECT event_id, toString(app) AS app, min(week_start) AS week_start FROM event_times
    WHERE event_id IN (SELECT event_id FROM feedback_rows WHERE kind = 'thumb')
    GROUP BY event_id, app
) AS events
JOIN (
    SELECT assumeNotNull(event_id) AS event_id, assumeNotNull(app) AS app, ifNull(helpfulness = 1, false) AS is_up
    FROM feedback WHERE kind = 'thumb'
) AS given USING (event_id, app)
WHERE week_start NOT IN (SELECT week_start FROM frozen_thumbs)
GROUP BY week_start, app
UNION ALL
SELECT * FROM frozen_thumbs FINAL;

-- The replies that the review queue has offered, as the hashes that feedback_rows has in `event_hash`.
CREATE TABLE IF NOT EXISTS review_offers (
    event_hash String
)
ENGINE = ReplacingMergeTree
ORDER BY event_hash;

-- When each row of a feedback file that states no time was first imported. A later import reuses that time.
CREATE TABLE IF NOT EXISTS feedback_imports (
    import_id String,
    occurred_at SimpleAggregateFunction(min, DateTime64(3, 'UTC'))
)
ENGINE = AggregatingMergeTree
ORDER BY import_id;

-- Whether the review queue offered the reply. That is not known of the reviews stored so far, so they all count.
ALTER TABLE feedback_rows ADD COLUMN IF NOT EXISTS queued Bool DEFAULT kind = 'review';

-- Feedback that names no app belongs to the only app that has its event, and otherwise to the default app.
-- That is decided on reading, because feedback may arrive before its result.
CREATE OR REPLACE VIEW feedback AS
SELECT kind, multiIf(given.app != '', toString(given.app), kind = 'lesson', NULL, only_app != '', only_app, 'default') AS app,
    nullIf(given.event_id, '') AS event_id, nullIf(given.rater, '') AS rater, user_id, helpfulness, clarity, comment, occurred_at,
    nullIf(given.insight_id, '') AS insight_id, nullIf(toString(given.ruling), '') AS ruling, text, queued
FROM feedback_rows AS given FINAL
LEFT JOIN (
    SELECT event_id, toString(any(app)) AS only_app FROM event_times
    WHERE event_id IN (SELECT event_id FROM feedback_rows WHERE app = '')
    GROUP BY event_id HAVING uniqExact(app) = 1
) AS known ON known.event_id = given.event_id
ORDER BY occurred_at DESC LIMIT 1 BY kind, app, event_id, rater, insight_id, ruling;

-- The reviews that count toward a corrected figure: those of replies that the queue offered. Someone may export many
-- offered replies and rate only the bad ones, so the reviews must also follow the queue's order, which is that of a hash.
-- Going through a day's replies in that order, count +1 for each that is reviewed or skipped, and -1 for any other.
-- Reviews count up to the last place where this running total is highest. That allows for gaps, such as late replies.
CREATE OR REPLACE VIEW counted_reviews AS
WITH
    (SELECT ifNull(argMinOrNull(value, (set_at, value)), 'UTC') FROM store_settings WHERE name = 'week_timezone') AS zone,
    reviews AS (
        SELECT assumeNotNull(app) AS app, sipHash64(assumeNotNull(event_id)) AS event, avg(helpfulness) AS rated_helpfulness,
            avg(clarity) AS rated_clarity, true AS is_reviewed
        FROM feedback WHERE kind = 'review' AND queued GROUP BY app, event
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
    -- A reply's position is its hash. Its stored copies share that, and the one with the highest precedence counts.
    days AS (
        SELECT week_start, judge, app, day, arrayDistinct(groupArraySorted(4096)(position)) AS queue,
            groupUniqArrayIf(position, is_reviewed) AS taken,
            groupArrayIf((position, precedence, rated_helpfulness, helpfulness, rated_clarity, clarity), is_reviewed) AS reviewed
        FROM replies LEFT JOIN reviews USING (app, event)
        GROUP BY week_start, judge, app, day
    ),
    -- Every reply adds -1 to the running total, and a reviewed one also adds +2. With k reviews, the total is below
    -- zero after 2·k replies, so later ones are not looked at.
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

-- The regression estimator of survey sampling. A rating stands for w replies of its day. The judge's scores predict
-- the ratings with the slope λ, which corrects for the luck of the draw. docs/feedback.md gives the formulas.
-- A sample can miss rare bad replies, so the spread is at least what two ratings at the far end of the scale would give.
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
            1.95996 + 2.372 / freedom + 2.823 / pow(freedom, 2) + 2.556 / pow(freedom, 3)
                + if(freedom < 5, 1.6 / pow(freedom, 4) + 1.395 / pow(freedom, 6), 0) AS t,
            2 * pow(greatest(mean_y, 1 - mean_y), 2) * an / ratings AS least_squares
        SELECT week_start, judge, app, metric, ratings, week_mean, has_figure, mean_y + slope * (week_mean - mean_f) AS estimate,
            t * sqrt(ratings / (ratings - 2) * greatest(syy - 2 * slope * syf + slope * slope * sff, least_squares)) / weight AS margin
        FROM spreads
    ),
    x -> if(has_figure, round(least(1, greatest(0, x)), 6), NULL) AS figure
SELECT week_start, judge, app, metric, ratings, round(week_mean, 12) AS judge_mean,
    figure(estimate) AS corrected, figure(estimate - margin) AS low, figure(estimate + margin) AS high
FROM estimates
UNION ALL
SELECT * FROM frozen_corrected FINAL;

-- A thumb counts in the week of its event, once that event is stored. One whose helpfulness is null was taken back.
CREATE OR REPLACE VIEW weekly_thumbs AS
SELECT week_start, app, count() AS thumbs, countIf(is_up) AS up, round(up / thumbs, 6) AS share_up
FROM (
    SELECT event_id, toString(app) AS app, min(week_start) AS week_start FROM event_times
    WHERE event_id IN (SELECT event_id FROM feedback_rows WHERE kind = 'thumb')
    GROUP BY event_id, app
) AS events
JOIN (
    SELECT assumeNotNull(event_id) AS event_id, assumeNotNull(app) AS app, ifNull(helpfulness = 1, false) AS is_up
    FROM feedback WHERE kind = 'thumb' AND helpfulness IS NOT NULL
) AS given USING (event_id, app)
WHERE week_start NOT IN (SELECT week_start FROM frozen_thumbs)
GROUP BY week_start, app
UNION ALL
SELECT * FROM frozen_thumbs FINAL;

-- Computes some panes of one week. A pane holds only sums, so a day or a week is the sum of its panes.
--
-- n counts completed reflections. h, c, a and k are the sums of helpfulness, clarity, alignment and confidence,
-- and q is the sum of confidence squared. A capital letter is a session's running total in the day or the week.
--
-- An interval treats a session as one unit, so it needs sums over sessions of products such as H·H and H·N. A pane
-- stores by how much its own rows made each product grow. Over all panes, that adds up to the final product.
INSERT INTO panes
WITH
    JSONExtract({panes:String}, 'Array(UInt32)') AS wanted,
    toDate(toDateTime(wanted[1] * 900, 'UTC')) AS from_day,
    toDate(toDateTime(wanted[-1] * 900, 'UTC')) AS last_day,
    (SELECT groupArray((toString(app), tag)) FROM left_out_tags WHERE week_start = {week:Date}) AS left_out,
    (X, x, Y, y) -> X * y + x * Y - x * y AS growth,

    -- The running totals need the earlier events of each session in the wanted panes. An event can be stored more than
    -- once, and a copy can name another session, so all copies of those events are read.
    wanted_sessions AS (
        SELECT session FROM score_rows
        WHERE utc_day BETWEEN from_day AND last_day AND pane IN (SELECT arrayJoin(wanted))
    ),
    wanted_events AS (
        SELECT event FROM score_rows PREWHERE session IN wanted_sessions
        WHERE utc_day BETWEEN {week:Date} - 1 AND last_day
    ),
    -- The copy that counts is the one that the `reflections` view shows.
    scores AS (
        SELECT * FROM score_rows PREWHERE event IN wanted_events
        WHERE utc_day BETWEEN {week:Date} - 1 AND last_day
            AND SHA256(user_id) NOT IN (SELECT toFixedString(unhex(user_hash), 32) FROM erasures)
        ORDER BY precedence DESC LIMIT 1 BY event, utc_day, app, judge
    ),

    -- Each discovery's cells have ids of their own, so that those of two are never taken for the same.
    subjects AS (
        SELECT session, toString(subject) AS found, toUInt32(if(discovery = 0, 0, 512 * discovery + cell + 1)) AS found_cell
        FROM session_subjects FINAL WHERE week_start = {week:Date} AND session IN wanted_sessions
    ),

    -- The verdicts on the whole sessions that ended in the wanted panes. Each is an observation by itself.
    verdicts AS (
        SELECT sipHash64(app, session_id) AS session, sipHash64(verdict_id) AS verdict, judge, app, ifNull(model, '') AS model,
            ifNull(version, '') AS version, mapSort(tags) AS tags, intDiv(toUnixTimestamp(ended_at), 900) AS pane, cost_usd,
            mapFilter((metric, score) -> score IS NOT NULL, map('resolution', resolution, 'struggle', toFloat64(notEmpty(signals)))) AS measured
        FROM session_rows FINAL
        WHERE session_rows.first_day BETWEEN from_day - 1 AND last_day AND pane IN (SELECT arrayJoin(wanted))
            AND NOT arrayExists(user -> SHA256(user) IN (SELECT toFixedString(unhex(user_hash), 32) FROM erasures), user_ids)
    ),
    observations AS (
        SELECT session, toUInt64(0) AS verdict, judge, app, model, version, tags, pane, type, cost_usd, helpfulness, clarity, alignment_score,
            confidence, CAST(criteria_scores, 'Map(String, Float64)') AS criteria_scores
        FROM scores WHERE week_start = {week:Date} AND pane <= wanted[-1]
        UNION ALL
        SELECT session, verdict, judge, app, model, version, tags, pane, 'session', cost_usd, 0, 0, 0, 0, CAST(measured, 'Map(String, Float64)')
        FROM verdicts
    ),

    -- Adds up the rows of a session that have the same dimensions and lie in the same wanted pane. Rows in other panes
    -- matter only for the running totals, so those between two wanted panes are added up together, day by day.
    turns AS (
        SELECT session, verdict, judge, app, model, version,
            mapFilter((tag, value) -> NOT has(left_out, (toString(app), toString(tag))), tags) AS kept_tags,
            toDate(toDateTime(pane * 900, 'UTC'), {zone:String}) AS day, min(pane) AS first_pane,
            countIf(type = 'reflection_completed') AS completed, countIf(type = 'reflection_failed') AS failures,
            countIf(type = 'reflection_skipped') AS skips, sum(cost_usd) AS cost,
            sum(helpfulness) AS helpfulness_sum, sum(clarity) AS c, sum(alignment_score) AS a, sum(confidence) AS k,
            sum(confidence * confidence) AS q,
            mapKeys(criteria_scores) AS criteria, sumForEach(mapValues(criteria_scores)) AS criteria_sums,
            if(mapContains(tags, 'subject'), '', found) AS subject, if(subject = '', 0, found_cell) AS cell,
            if(subject = '', toJSONString((model, version, kept_tags)),
                toJSONString((model, version, mapConcat(CAST(kept_tags, 'Map(String, String)'), map('subject', subject))))) AS combination
        FROM observations LEFT JOIN subjects USING session
        GROUP BY session, verdict, judge, app, model, version, kept_tags, subject, cell, type, criteria, day,
            roundDown(pane, arrayPushFront(wanted, 0)), pane IN (SELECT arrayJoin(wanted))
    ),

    -- Each row counts in several slices, such as its app, its version and each of its tags. A slice is written as
    -- (period, scope, name, value, h). h is the sum of helpfulness, or of another score in that score's own slice.
    -- In the slice of failure_share, h counts the failures, and n counts them too.
    running_totals AS (
        SELECT first_pane AS pane, judge, app, cell, slice.1 AS period, slice.2 AS scope, slice.3 AS name, slice.4 AS value,
            multiIf(verdict != 0, 1, scope = 'metric' AND name = 'failure_share', completed + failures, completed) AS n,
            failures, skips, cost, slice.5 AS h, c, a, k, q,
            sum(n) OVER so_far AS N, sum(h) OVER so_far AS H, sum(c) OVER so_far AS C, sum(a) OVER so_far AS A,
            sum(k) OVER so_far AS K, sum(q) OVER so_far AS Q, min(first_pane) OVER so_far AS began
        FROM turns
        ARRAY JOIN if(verdict != 0, arrayFlatten(arrayMap(
            (metric, score) -> [
                ('day', 'session', metric, '', score), ('week', 'session', metric, '', score),
                ('week', 'metric', concat('session:', metric), combination, score)
            ],
            criteria, criteria_sums
        )), arrayConcat(
            [
                ('day', 'app', '', '', helpfulness_sum), ('day', 'pair', model, '', helpfulness_sum),
                ('week', 'app', '', '', helpfulness_sum), ('week', 'pair', model, '', helpfulness_sum),
                ('week', 'version', version, '', helpfulness_sum)
            ],
            if(subject = '', [], [('week', 'subject', subject, '', helpfulness_sum)]),
            arrayMap((tag, value) -> ('week', 'tag', tag, value, helpfulness_sum), mapKeys(kept_tags), mapValues(kept_tags)),
            arrayMap((criterion, total) -> ('week', 'criterion', criterion, '', total), criteria, criteria_sums),
            if(completed + failures = 0, [], [('week', 'metric', 'failure_share', combination, toFloat64(failures))]),
            if(completed = 0, [], [('week', 'metric', 'helpfulness', combination, helpfulness_sum), ('week', 'metric', 'clarity', combination, c)]),
            arrayMap((criterion, total) -> ('week', 'metric', concat('criterion:', criterion), combination, total), criteria, criteria_sums)
        )) AS slice
        WINDOW so_far AS (
            PARTITION BY cityHash64(session, verdict, judge, slice.1, slice.2, slice.3, slice.4, if(slice.1 = 'day', day, toDate(0)))
            ORDER BY first_pane ROWS UNBOUNDED PRECEDING
        )
    ),

    -- For alerts and `compare`, a session is one observation: its mean, dated by the pane in which it began.
    -- A later pane stores how it moved that mean, so the first pane need not be computed again.
    sums AS (
        WITH H / N AS mean_after, if(N = n, 0, (H - h) / (N - n)) AS mean_before
        SELECT pane, scope, if(scope = 'metric', cell, 0) AS in_cell, countIf(n > 0 AND N = n) AS sessions,
            (
                period, judge, scope, app, name, value, sum(n), sum(failures), sum(skips), sum(cost), sessions,
                sum(h), sum(c), sum(a), sum(k), sum(q), sum(growth(N, n, N, n)),
                sum(growth(H, h, H, h)), sum(growth(H, h, N, n)), sum(growth(C, c, C, c)), sum(growth(C, c, N, n)),
                sum(growth(A, a, A, a)), sum(growth(A, a, N, n)), sum(growth(K, k, K, k)), sum(growth(K, k, N, n)),
                sum(growth(Q, q, Q, q)), sum(growth(Q, q, K, k)), sum(growth(Q, q, N, n))
            ) AS slice,
            (
                if(scope = 'metric', began, 0) AS began_in, judge, app, name, value, sessions,
                sum(mean_after - mean_before), sum(mean_after * mean_after - mean_before * mean_before)
            ) AS session_mean
        FROM running_totals
        WHERE pane IN (SELECT arrayJoin(wanted))
        GROUP BY pane, period, judge, scope, app, name, value, began_in, in_cell
    )

-- A pane that has lost all its rows gets empty lists.
SELECT {week:Date}, pane, {revision:UInt64}, {generation:UInt64}, slices, arrayMap(one -> one.1, means), arrayMap(one -> one.2, means)
FROM (SELECT arrayJoin(wanted) AS pane) AS every_pane
LEFT JOIN (
    SELECT pane, groupArrayIf(slice, scope != 'metric') AS slices, groupArrayIf((session_mean, in_cell), scope = 'metric') AS means
    FROM sums GROUP BY pane
) AS computed USING pane
-- Compiling this query takes longer than it saves. A busy pane is sorted on disk, which bounds the memory.
SETTINGS max_block_size = 2048, compile_expressions = 0, compile_aggregate_expressions = 0, compile_sort_description = 0,
    max_bytes_before_external_sort = 67108864, max_bytes_ratio_before_external_sort = 0,
    max_bytes_before_external_group_by = 134217728

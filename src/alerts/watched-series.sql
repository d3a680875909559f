-- Each app's and model's sessions in the latest 26 weeks, and when its latest regression began.
-- A week without panes was computed by an earlier release, which stored `session_steps`.
WITH
    (SELECT max(week_start) - 26 * 7 FROM week_states WHERE week_start <= today() + 1) AS oldest,
    of_panes AS (
        SELECT week_start, m.judge AS judge, series.1 AS scope, series.2 AS key,
            (toUInt32(m.first_pane * 900), sum(m.sessions), sum(m.total), sum(m.squares)) AS step
        FROM (SELECT week_start, m FROM panes FINAL ARRAY JOIN session_means AS m WHERE week_start > oldest AND m.metric = 'helpfulness')
        ARRAY JOIN [('app', m.app), ('model', JSONExtractString(m.combination, 1))] AS series
        WHERE key != ''
        GROUP BY week_start, judge, scope, key, m.first_pane
    ),
    by_week AS (
        SELECT week_start, judge, scope, key, arraySort(groupArray(step)) AS steps FROM of_panes GROUP BY week_start, judge, scope, key
        UNION ALL
        SELECT week_start, judge, scope, key, steps FROM session_steps FINAL
        WHERE week_start > oldest AND week_start NOT IN (SELECT week_start FROM week_states WHERE refreshed_at > 0)
    )
SELECT judge, scope, key, weeks, last_since
FROM (
    SELECT judge, scope, key, arrayMap(week -> week.2, arraySort(week -> week.1, groupArray((week_start, steps)))) AS weeks
    FROM by_week GROUP BY judge, scope, key
) AS series
LEFT JOIN (
    SELECT judge, scope, key, toUnixTimestamp(max(since)) AS last_since FROM alerts GROUP BY judge, scope, key
) AS latest USING (judge, scope, key)

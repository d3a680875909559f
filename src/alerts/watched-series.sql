-- Each app's and model's sessions in the latest 26 weeks, and when its latest regression began.
SELECT judge, scope, key, weeks, last_since
FROM (
    SELECT judge, scope, key,
        arraySlice(arrayMap(week -> week.2, arraySort(week -> week.1, groupArray((week_start, steps)))), -26) AS weeks
    FROM session_steps FINAL
    GROUP BY judge, scope, key
) AS series
LEFT JOIN (
    SELECT judge, scope, key, toUnixTimestamp(max(since)) AS last_since FROM alerts GROUP BY judge, scope, key
) AS latest USING (judge, scope, key)

-- Each week that has reviews, with a version that changes when they or the week's figures do. `figures` is what the
-- aggregator has stored under that version, or else empty.
WITH reviews AS (
    SELECT event_id, session_id, cityHash64(toString(tuple(*))) AS review FROM feedback_rows FINAL WHERE kind = 'review'
)
SELECT week_start, version, figures
FROM (
    SELECT week_start, toString((sum(hash), max(refreshed_at), (
        SELECT arraySort(groupUniqArray(app)) FROM feedback_rows WHERE kind = 'review' AND rater = {simulated:String}
    ))) AS version
    FROM (
        -- Which reply or session a review is about depends on all that have its id, in any week.
        SELECT arrayJoin(weeks) AS week_start, cityHash64(review, namesakes) AS hash, NULL AS refreshed_at FROM reviews
        JOIN (
            SELECT event_id, '' AS session_id, groupUniqArray(week_start) AS weeks, sumDistinct(cityHash64(app, week_start)) AS namesakes
            FROM event_times WHERE event_id IN (SELECT event_id FROM reviews) GROUP BY event_id
            UNION ALL
            SELECT '', session_id, groupUniqArray(week_start), sumDistinct(cityHash64(app, week_start, started_at))
            FROM session_rows WHERE session_id IN (SELECT session_id FROM reviews WHERE session_id != '') GROUP BY session_id
        ) AS reviewed USING (event_id, session_id)
        UNION ALL
        SELECT DISTINCT week_start, 1, NULL FROM frozen_corrected WHERE ratings > 0
        UNION ALL
        SELECT week_start, 0, refreshed_at FROM week_states
    )
    WHERE week_start BETWEEN {from:Date} AND {to:Date}
    GROUP BY week_start HAVING max(hash) > 0
) AS current
LEFT JOIN (SELECT * FROM corrected_weeks FINAL) AS kept USING (week_start, version)
ORDER BY week_start

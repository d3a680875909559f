-- One week of the view weekly_thumbs, which would look up the event of every thumb that was ever given.
SELECT sum(given) AS count, round(sum(up) / nullIf(count, 0), 6) AS share_up
FROM (
    SELECT count() AS given, countIf(helpfulness = 1) AS up FROM feedback
    WHERE kind = 'thumb' AND helpfulness IS NOT NULL AND (app, event_id) IN (
        SELECT app, event_id FROM event_times
        WHERE ({app:String} = '' OR app = {app:String}) AND event_id IN (
            SELECT event_id FROM reflection_rows
            WHERE toDate(occurred_at) BETWEEN {week:Date} - 1 AND {week:Date} + 7 AND week_start = {week:Date}
                -- Bare ids would each be tried against the table's index, which takes longer than reading the week.
                AND sipHash64(event_id) IN (SELECT sipHash64(event_id) FROM feedback_rows WHERE kind = 'thumb')
        )
        GROUP BY app, event_id HAVING min(week_start) = {week:Date} AND {week:Date} NOT IN (SELECT week_start FROM frozen_thumbs)
    )
    UNION ALL
    SELECT thumbs, up FROM frozen_thumbs FINAL WHERE week_start = {week:Date} AND ({app:String} = '' OR app = {app:String})
)

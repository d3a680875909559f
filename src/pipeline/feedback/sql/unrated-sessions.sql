-- For each day of a week, the first sessions in the queue's order that nobody has reviewed or skipped from the queue,
-- each by its first event. The view counted_reviews relies on the same order.
SELECT toDate(ended_at, {zone:String}) AS day,
    arrayMap(one -> one.2, groupArraySorted({limit:UInt32})((sipHash64(toString(app), sipHash64(first_event_id)), first_event_id))) AS event_ids
FROM session_rows FINAL
WHERE first_day BETWEEN {week:Date} - 3 AND {week:Date} + 8 AND week_start = {week:Date}
    AND app = {app:String} AND judge = {judge:String} AND day <= {lastDay:Date}
    AND first_event_id NOT IN (SELECT first_event_id FROM session_reviews WHERE queued AND app = {app:String})
    AND first_event_id IN (
        SELECT event_id FROM reflection_rows
        WHERE toDate(occurred_at) BETWEEN {week:Date} - 3 AND {week:Date} + 8 AND app = {app:String} AND output_text IS NOT NULL
    )
GROUP BY day

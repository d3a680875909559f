-- For each day of a week, the first replies in the queue's order that nobody has reviewed or skipped from the queue.
-- The view counted_reviews relies on the same order.
SELECT toDate(occurred_at, {zone:String}) AS day,
    arrayMap(reply -> reply.2, groupArraySorted({limit:UInt32})((sipHash64(toString(app), sipHash64(event_id)), event_id))) AS event_ids
FROM reflections
WHERE toDate(occurred_at) BETWEEN {week:Date} - 1 AND {week:Date} + 7 AND week_start = {week:Date}
    AND app = {app:String} AND judge = {judge:String} AND type = 'reflection_completed' AND output_text IS NOT NULL
    AND day <= {lastDay:Date}
    AND event_id NOT IN (SELECT event_id FROM feedback WHERE kind = 'review' AND event_id IS NOT NULL AND queued AND app = {app:String})
GROUP BY day

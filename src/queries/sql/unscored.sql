-- Why events since the start of a day have no score.
SELECT type, ifNull(reason, '') AS reason, count() AS count FROM reflections
WHERE type != 'reflection_completed' AND judge = {judge:String} AND occurred_at >= toDateTime({start:UInt32}, 'UTC')
    AND ({app:String} = '' OR app = {app:String}) AND ({model:String} = '' OR model = {model:String})
GROUP BY type, reason ORDER BY type, count DESC

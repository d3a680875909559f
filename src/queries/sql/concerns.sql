-- The concerns that a judge raised between two epoch times, the commonest first.
SELECT concern FROM reflection_rows ARRAY JOIN concerns AS concern
WHERE judge = {judge:String} AND occurred_at >= toDateTime({start:UInt32}, 'UTC') AND occurred_at < toDateTime({stop:UInt32}, 'UTC')
GROUP BY concern ORDER BY count() DESC, concern LIMIT 100

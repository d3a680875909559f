-- How many of a slice's replies have each concern. The empty concern counts every reply.
SELECT concern, count() AS replies
FROM replies_in_slice(judge = {judge:String}, slice = {slice:String}, start = {start:UInt32}, stop = {stop:UInt32})
ARRAY JOIN arrayDistinct(arrayPushBack(concerns, '')) AS concern
GROUP BY concern ORDER BY replies DESC, concern LIMIT 1000

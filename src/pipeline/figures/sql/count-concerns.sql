-- How many of a slice's replies have each concern. The empty concern counts every reply.
SELECT concern, count() AS replies
FROM replies_in_slice
ARRAY JOIN arrayDistinct(arrayPushBack(concerns, '')) AS concern
GROUP BY concern ORDER BY replies DESC, concern LIMIT 1000

-- The most common lesson among the replies behind an alert.
SELECT reusable_lesson
FROM replies_in_slice
WHERE reusable_lesson IS NOT NULL AND ({concern:String} = '' OR has(concerns, {concern:String}))
GROUP BY reusable_lesson ORDER BY count() DESC, reusable_lesson LIMIT 1

-- The commonest concern of each subject, with the share of the subject's replies that have it.
SELECT app, subject, argMaxIf(concern, (replies, concern), concern != '') AS commonest, maxIf(replies, concern != '') / max(replies) AS share
FROM (
    SELECT app, subject, concern, count() AS replies
    FROM replies_with_subjects ARRAY JOIN arrayPushBack(arrayDistinct(concerns), '') AS concern
    GROUP BY app, subject, concern
)
GROUP BY app, subject HAVING commonest != ''

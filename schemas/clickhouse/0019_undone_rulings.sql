-- A ruling with `undone` replaces the same rater's earlier one of its kind, and itself counts for nothing.
ALTER TABLE feedback_rows ADD COLUMN IF NOT EXISTS undone Bool;

-- The rulings on each lesson, under its present id. A ruling is about the wordings that the lesson had then, so it
-- follows them through merges and rebuilds. Each wording's latest ruling holds, and one retired wording retires the lesson.
-- An edit that names a user was made before the lesson was shared. It may hold that user's words, so it stays private.
CREATE OR REPLACE VIEW lesson_rulings AS
WITH wordings AS (
    SELECT phrase_id,
        argMaxIf(toString(ruling), (occurred_at, ruling), ruling != 'edit') AS standing,
        maxIf((occurred_at, ifNull(text, '')), ruling = 'edit' AND user_id IS NULL) AS edit,
        maxIf((occurred_at, ifNull(text, ''), ifNull(user_id, '')), ruling = 'edit' AND user_id IS NOT NULL) AS private_edit,
        maxIf(occurred_at, ruling = 'retire' AND rater = 'afterthought') AS found_harmful
    FROM feedback_rows FINAL ARRAY JOIN arrayPushFront(phrase_ids, insight_id) AS phrase_id
    WHERE kind = 'lesson' AND NOT undone
    GROUP BY phrase_id
)
SELECT if(link.insight_id = '', wordings.phrase_id, link.insight_id) AS insight_id,
    multiIf(max(standing = 'retire'), 'retired', max(standing = 'approve'), 'approved', 'active') AS state,
    nullIf(max(edit).2, '') AS edited_text, greatest(max(edit).1, max(private_edit).1) AS edited_at,
    if(max(private_edit).1 > max(edit).1, max(private_edit).2, NULL) AS private_text, max(private_edit).3 AS private_to,
    max(found_harmful) AS found_harmful_at
FROM wordings
LEFT JOIN (
    SELECT phrase_id, argMax(insight_id, moves) AS insight_id FROM phrase_links
    WHERE phrase_id IN (SELECT arrayJoin(arrayPushFront(phrase_ids, insight_id)) FROM feedback_rows WHERE kind = 'lesson')
    GROUP BY phrase_id
) AS link ON link.phrase_id = wordings.phrase_id
GROUP BY insight_id

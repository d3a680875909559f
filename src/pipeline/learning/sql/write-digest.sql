-- Condenses the lessons of all days before `firstOpenDay` into the few rows that recall needs. The first kind of
-- row holds the counts and sums. The other two are real memories, and add nothing to the counts.
INSERT INTO lesson_digest_rows
WITH lessons AS (
    SELECT * FROM insight_sources WHERE kind = 'lesson' AND toDate(occurred_at) < {firstOpenDay:Date}
)
-- The totals of each wording and judge. An event that two judges scored supports an insight only once.
SELECT {digest:UInt64}, app, phrase_id, judge, min(user_id), summary, '', max(occurred_at),
    min(reflected_at), max(reflected_at), countIf(is_first), count(), sum(confidence), any(phrase_users)
FROM (
    SELECT app, phrase_id, judge, user_id, summary, occurred_at, reflected_at, confidence,
        row_number() OVER (PARTITION BY insight_id, event_id ORDER BY judge) = 1 AS is_first
    FROM lessons
) AS numbered
JOIN (
    SELECT phrase_id, countIf(user_id != 'anonymous') AS phrase_users
    FROM (SELECT phrase_id, user_id FROM lessons GROUP BY phrase_id, user_id) GROUP BY phrase_id
) AS counted USING phrase_id
GROUP BY app, phrase_id, judge, summary, user_id = 'anonymous'
UNION ALL
-- Up to 100 users of each wording. Sharing and matching need three, and the rest decide the commonest wording.
SELECT {digest:UInt64}, app, phrase_id, argMin(judge, reflected_at), user_id, summary, '', max(occurred_at),
    min(reflected_at), min(reflected_at), 0, 0, 0, 0
FROM lessons WHERE user_id != 'anonymous'
GROUP BY app, phrase_id, summary, user_id
LIMIT 100 BY phrase_id, summary
UNION ALL
-- The 50 latest requests that each insight came from.
SELECT {digest:UInt64}, app, first.1, first.2, user_id, first.3, cue, latest, since, since, 0, 0, 0, 0
FROM (
    SELECT app, insight_id, user_id, cue, argMin((phrase_id, judge, summary), reflected_at) AS first,
        max(occurred_at) AS latest, min(reflected_at) AS since
    FROM lessons WHERE user_id != 'anonymous' AND cue != ''
    GROUP BY app, insight_id, user_id, cue
    ORDER BY latest DESC, cue, user_id LIMIT 50 BY insight_id
)
SETTINGS max_threads = 1, max_bytes_before_external_group_by = 100000000, max_bytes_before_external_sort = 100000000,
    max_bytes_ratio_before_external_group_by = 0, max_bytes_ratio_before_external_sort = 0

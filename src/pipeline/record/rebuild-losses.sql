-- Counts the rows that their topic does not hold. It has all that were published since the given time.
-- A row of an earlier release has no `published_at`. It is lost if it is older than the topic, and may be lost otherwise.
SELECT kind, countIf(ifNull(published_at, written_at) < since) AS lost, countIf(published_at IS NULL AND written_at >= since) AS unknown
FROM (
    SELECT 'results' AS kind, published_at, toUnixTimestamp64Milli(reflected_at) AS written_at, {since:Int64} AS since
    FROM reflection_rows FINAL
    UNION ALL
    SELECT if(given.kind = 'lesson', 'rulings', 'ratings'), published_at, toUnixTimestamp64Milli(occurred_at), {feedbackSince:Int64}
    FROM feedback_rows AS given FINAL
)
GROUP BY kind

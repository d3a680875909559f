-- Values that change when something that recall keeps in memory has changed. None of them reads a large table.
-- A union on one thread takes half the time of a subquery for each value.
SELECT * FROM (
    SELECT 'memories' AS part, count() AS rows, '' AS total FROM memories_by_day
    UNION ALL SELECT 'details', count(), 'wordings' FROM insight_wordings
    UNION ALL SELECT 'details', count(), 'reviews' FROM insight_reviews
    UNION ALL SELECT 'details', count(), 'settings' FROM store_settings
    UNION ALL SELECT 'rulings', count(), toString(sum(moves)) FROM phrase_links
    UNION ALL SELECT 'rulings', 0, toString(sum(cityHash64(insight_id, ruling, rater, occurred_at, undone)))
        FROM feedback_rows WHERE kind = 'lesson'
    UNION ALL SELECT 'erasures', count(), toString(sum(done)) FROM erasures FINAL)
SETTINGS max_threads = 1

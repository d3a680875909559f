-- Values that change when something that recall keeps in memory has changed. None of them reads a large table.
SELECT (SELECT count() FROM memories_by_day) AS memories,
    toString(((SELECT count() FROM insight_wordings), (SELECT count() FROM insight_reviews), (SELECT count() FROM store_settings))) AS details,
    toString(((SELECT (count(), sum(moves)) FROM phrase_links), (SELECT sum(cityHash64(insight_id, ruling, rater, occurred_at, undone)) FROM feedback_rows WHERE kind = 'lesson'))) AS rulings,
    toString((SELECT (count(), sum(done)) FROM erasures FINAL)) AS erasures

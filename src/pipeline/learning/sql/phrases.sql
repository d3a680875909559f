-- Each distinct phrase with its insight. Phrases that were already distilled come first, then the oldest.
SELECT s.phrase_id AS phrase_id, any(s.insight_id) AS insight_id, toString(any(s.pool)) AS pool, any(s.kind) AS kind,
    min(s.summary) AS text, any(l.moves) AS moves, toBool(insight_id IN (SELECT phrase_id FROM phrase_links)) AS linked
FROM insight_sources AS s
LEFT JOIN (SELECT phrase_id, moves FROM phrase_links FINAL) AS l ON l.phrase_id = s.phrase_id
GROUP BY phrase_id
ORDER BY linked DESC, min(s.reflected_at), phrase_id

-- Makes the aggregator compute every week that still has scores from scratch. Marks that name no events do that.
-- The earlier marks may be among what was lost, so a week gets more than any of its panes has seen.
INSERT INTO week_changes (week_start, marks, listed)
SELECT week_start, max(revision) + 1, 0
FROM (
    SELECT week_start, revision FROM panes
    UNION ALL SELECT week_start, revision FROM week_states
    UNION ALL SELECT DISTINCT week_start, 0 FROM score_rows
)
WHERE week_start IN (SELECT week_start FROM score_rows)
GROUP BY week_start

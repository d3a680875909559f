-- Each week's revision, and whether its figures are behind. refresh-week.ts explains marks.
SELECT week_start, sum(marks) AS revision,
    toBool(max(is_frozen)) AS frozen, toBool(max(is_closed)) AS closed,
    toBool(revision - sum(listed) > max(rebuilt) AND NOT frozen) AS needs_rebuild,
    toBool(needs_rebuild OR (max(pending) AND NOT frozen)) AS stale,
    max(refreshed) AS refreshed_at
FROM (
    SELECT week_start, marks, listed, 0 AS rebuilt, 0 AS is_closed, 0 AS is_frozen, 0 AS pending,
        toDateTime64(0, 6, 'UTC') AS refreshed
    FROM week_changes
    UNION ALL
    SELECT week_start, 0, 0, rebuilt, closed, frozen, 0, refreshed_at FROM week_states
    UNION ALL
    SELECT DISTINCT week_start, 0, 0, 0, 0, 0, 1, toDateTime64(0, 6, 'UTC') FROM pending_changes FINAL WHERE NOT done
)
GROUP BY week_start ORDER BY week_start

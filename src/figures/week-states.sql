-- Each week's revision, and whether its figures are behind that revision.
SELECT week_start, sum(marks) AS revision, toBool(max(is_frozen)) AS frozen,
    toBool(revision > max(computed) AND NOT frozen) AS stale, toBool(max(is_closed)) AS closed
FROM (
    SELECT week_start, marks, 0 AS computed, 0 AS is_closed, 0 AS is_frozen FROM week_changes
    UNION ALL
    SELECT week_start, 0, revision, closed, frozen FROM week_states
)
GROUP BY week_start ORDER BY week_start

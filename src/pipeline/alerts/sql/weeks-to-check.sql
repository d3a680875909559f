-- The weeks that have panes. For one that was refreshed since its last check, also the first pane that may have changed.
-- A rebuild of a week that was checked before, as after an upgrade, does not count as a change.
WITH
    weeks AS (
        SELECT week_start, max(revision) AS last_revision, max(refreshed_at) AS refreshed, max(rebuilt) AS last_rebuilt FROM week_states
        GROUP BY week_start HAVING refreshed > 0
    ),
    checks AS (
        SELECT week_start, max(revision) AS checked_revision, max(refreshed_at) AS checked, max(rebuilt) AS checked_rebuilt
        FROM alert_checks GROUP BY week_start
    ),
    -- Two refreshes can have the same revision. If it has not risen, the panes of that revision are checked again.
    unchecked AS (
        SELECT week_start, least(last_revision, checked_revision + 1) AS since_revision,
            checked > 0 AND last_rebuilt > checked_rebuilt AS is_rebuilt
        FROM weeks LEFT JOIN checks USING week_start WHERE refreshed > checked
    ),
    changes AS (
        SELECT week_start, minIfOrNull(pane, revision >= since_revision AND NOT is_rebuilt) AS changed_pane, true AS is_unchecked
        FROM (SELECT week_start, pane, revision FROM panes WHERE week_start IN (SELECT week_start FROM unchecked)) AS changed
        JOIN unchecked USING week_start
        GROUP BY week_start
    )
SELECT week_start, last_revision AS revision, refreshed AS refreshed_at, last_rebuilt AS rebuilt, is_unchecked, changed_pane
FROM weeks LEFT JOIN changes USING week_start
ORDER BY week_start

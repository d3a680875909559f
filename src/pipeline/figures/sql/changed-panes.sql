-- The panes of a week that must be computed again.
WITH
    changed_events AS (
        SELECT arrayJoin(events) FROM pending_changes
        WHERE week_start = {week:Date} AND change_id IN (SELECT arrayJoin(JSONExtract({changes:String}, 'Array(UInt64)')))
    ),
    recent_rows AS (
        SELECT event, session, pane FROM score_rows
        WHERE utc_day BETWEEN {firstDay:Date} AND {week:Date} + 7 AND week_start = {week:Date}
    ),
    changed_sessions AS (
        SELECT session, min(pane) AS since FROM recent_rows WHERE event IN changed_events GROUP BY session
    ),
    generations AS (SELECT pane, generation FROM panes FINAL WHERE week_start = {week:Date})
SELECT pane FROM (
    -- The pane of each changed event, and the later panes of its session.
    SELECT pane FROM recent_rows JOIN changed_sessions USING session WHERE pane >= since
    UNION ALL
    SELECT arrayJoin(panes) FROM pending_changes
    WHERE week_start = {week:Date} AND change_id IN (SELECT arrayJoin(JSONExtract({changes:String}, 'Array(UInt64)')))
    UNION ALL
    SELECT pane FROM generations WHERE generation < {generation:UInt64}
    UNION ALL
    -- A rebuild that was interrupted goes on with the panes that it had not reached.
    SELECT DISTINCT pane FROM score_rows
    WHERE {rebuilding:UInt8} AND utc_day BETWEEN {week:Date} - 1 AND {week:Date} + 7 AND week_start = {week:Date}
        AND pane NOT IN (SELECT pane FROM generations)
)
GROUP BY pane ORDER BY pane

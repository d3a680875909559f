-- One week's sessions by hour. Each entry is a combination's hash, a cell, their sessions, and the sum of those sessions'
-- means and of the squares. The rows with an empty metric say which combination each hash stands for.
-- With `whole`, all of an app's sessions have the same combination, and no cell.
WITH means AS (
    SELECT m, if({whole:UInt8}, 0, own_cell) AS cell, if({whole:UInt8}, '["","",{}]', m.combination) AS kept
    FROM panes FINAL ARRAY JOIN session_means AS m, arrayResize(cells, length(session_means)) AS own_cell
    WHERE week_start = {week:Date}
)
SELECT judge, app, metric, hour, arrayFlatten(groupArray([toFloat64(id), cell, sessions, total, squares])) AS entries, '' AS combination
FROM (
    SELECT m.judge AS judge, m.app AS app, m.metric AS metric, intDiv(m.first_pane, 4) AS hour,
        bitShiftRight(cityHash64(kept), 12) AS id, cell,
        toFloat64(sum(m.sessions)) AS sessions, round(sum(m.total), 9) AS total, round(sum(m.squares), 9) AS squares
    FROM means GROUP BY judge, app, metric, hour, id, cell HAVING sessions > 0
)
GROUP BY judge, app, metric, hour
UNION ALL
SELECT DISTINCT m.judge, m.app, '', 0, [toFloat64(bitShiftRight(cityHash64(kept), 12))], kept FROM means

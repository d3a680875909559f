-- One week's sessions by hour. Each entry is a combination's hash, a cell, their sessions, and the sum of those sessions'
-- means and of the squares. The rows with an empty metric say which combination each hash stands for.
WITH means AS (
    SELECT m, cell FROM panes FINAL ARRAY JOIN session_means AS m, arrayResize(cells, length(session_means)) AS cell
    WHERE week_start = {week:Date}
)
SELECT judge, app, metric, hour, arrayFlatten(groupArray([toFloat64(id), cell, sessions, total, squares])) AS entries, '' AS combination
FROM (
    SELECT m.judge AS judge, m.app AS app, m.metric AS metric, intDiv(m.first_pane, 4) AS hour,
        bitShiftRight(cityHash64(m.combination), 12) AS id, cell,
        toFloat64(sum(m.sessions)) AS sessions, round(sum(m.total), 9) AS total, round(sum(m.squares), 9) AS squares
    FROM means GROUP BY judge, app, metric, hour, id, cell HAVING sessions > 0
)
GROUP BY judge, app, metric, hour
UNION ALL
SELECT DISTINCT m.judge, m.app, '', 0, [toFloat64(bitShiftRight(cityHash64(m.combination), 12))], m.combination FROM means

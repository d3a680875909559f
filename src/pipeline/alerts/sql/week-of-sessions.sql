-- One week's sessions by hour. Each cell is a combination's hash, its sessions, and the sum of their means and of
-- the squares. The rows with an empty metric say which combination each hash stands for.
WITH means AS (SELECT m FROM panes FINAL ARRAY JOIN session_means AS m WHERE week_start = {week:Date})
SELECT judge, app, metric, hour, arrayFlatten(groupArray([toFloat64(id), sessions, total, squares])) AS cells, '' AS combination
FROM (
    SELECT m.judge AS judge, m.app AS app, m.metric AS metric, intDiv(m.first_pane, 4) AS hour,
        bitShiftRight(cityHash64(m.combination), 12) AS id,
        toFloat64(sum(m.sessions)) AS sessions, round(sum(m.total), 9) AS total, round(sum(m.squares), 9) AS squares
    FROM means GROUP BY judge, app, metric, hour, id HAVING sessions > 0
)
GROUP BY judge, app, metric, hour
UNION ALL
SELECT DISTINCT m.judge, m.app, '', 0, [toFloat64(bitShiftRight(cityHash64(m.combination), 12))], m.combination FROM means

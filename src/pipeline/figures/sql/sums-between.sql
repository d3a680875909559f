-- The sums of the sessions that began between two epoch times and outside `gaps`, by combination and cell. An empty app matches all.
SELECT m.judge AS judge, m.app AS app, m.combination AS combination, cell, m.metric AS metric, max(m.first_pane) AS last_pane,
    sum(m.sessions) AS sessions, sum(m.total) AS total, sum(m.squares) AS squares
FROM panes FINAL ARRAY JOIN session_means AS m, arrayResize(cells, length(session_means)) AS cell
WHERE week_start BETWEEN toDate(toDateTime({start:UInt32}, 'UTC')) - 8 AND toDate(toDateTime({stop:UInt32}, 'UTC')) + 1
    AND m.first_pane * 900 >= {start:UInt32} AND m.first_pane * 900 < {stop:UInt32} AND ({app:String} = '' OR m.app = {app:String})
    AND NOT arrayExists(gap -> m.first_pane * 900 BETWEEN gap[1] AND gap[2] - 1, JSONExtract({gaps:String}, 'Array(Array(UInt32))'))
GROUP BY judge, app, combination, cell, metric
HAVING sessions > 0

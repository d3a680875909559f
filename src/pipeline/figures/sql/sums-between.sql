-- The sums of the sessions that began between two epoch times and outside `gaps`, by combination and metric. `by_cell` is a flat
-- list of each cell's id, its sessions, and the sum of their means and of the squares. The caller applies the slice. This only leaves
-- out most rows of other apps, models and versions, without parsing each combination.
SELECT judge, app, combination, metric, max(latest) AS last_pane, sum(counted) AS sessions, sum(of_cell) AS total,
    arrayFlatten(groupArray([toFloat64(cell), toFloat64(counted), of_cell, squares])) AS by_cell
FROM (
    SELECT m.judge AS judge, m.app AS app, m.metric AS metric, max(m.first_pane) AS latest,
        if({only:String} = '' OR JSONHas({slice:String}, 'model') OR JSONHas({slice:String}, 'version'), m.combination,
            concat('["","",', JSONExtractRaw(m.combination, 3), ']')) AS combination,
        if({only:String} = '' OR m.metric = 'helpfulness', own_cell, 0) AS cell,
        sum(m.sessions) AS counted, sum(m.total) AS of_cell, sum(m.squares) AS squares
    FROM panes FINAL ARRAY JOIN session_means AS m, arrayResize(cells, length(session_means)) AS own_cell
    WHERE week_start BETWEEN toDate(toDateTime({start:UInt32}, 'UTC')) - 8 AND toDate(toDateTime({stop:UInt32}, 'UTC')) + 1
        AND pane >= intDiv({start:UInt32}, 900) AND m.first_pane * 900 >= {start:UInt32} AND m.first_pane * 900 < {stop:UInt32}
        AND ({only:String} = '' OR has(splitByChar(' ', {only:String}), m.metric))
        AND (NOT JSONHas({slice:String}, 'app') OR m.app = JSONExtractString({slice:String}, 'app'))
        AND (NOT JSONHas({slice:String}, 'model') OR startsWith(m.combination, concat('[', toJSONString(JSONExtractString({slice:String}, 'model')), ',')))
        AND (NOT JSONHas({slice:String}, 'version') OR position(m.combination, concat(',', toJSONString(JSONExtractString({slice:String}, 'version')), ',{')) > 0)
        AND ({gaps:String} = '[]' OR NOT arrayExists(gap -> m.first_pane * 900 BETWEEN gap[1] AND gap[2] - 1, JSONExtract({gaps:String}, 'Array(Array(UInt32))')))
    GROUP BY judge, app, combination, cell, metric
    HAVING counted > 0
)
GROUP BY judge, app, combination, metric

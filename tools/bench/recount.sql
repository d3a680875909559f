-- The sums that a refresh keeps up to date, for daily and weekly figures and for alerts, in one pass over `reflections`.
-- It writes nothing and leaves out users' figures, so it is the least that an aggregator without panes would do.
SELECT slice.1 AS period, slice.2 AS scope, count() AS sessions, sum(n), sum(cost), sum(h), sum(c), sum(a), sum(k), sum(q),
    sum(n * n), sum(h * h), sum(h * n), sum(c * c), sum(c * n), sum(a * a), sum(a * n), sum(k * k), sum(k * n),
    sum(q * q), sum(q * k), sum(q * n), sum(h / n), sum(pow(h / n, 2))
FROM (
    SELECT judge, slice, if(slice.1 = 'day', toDate(occurred_at), week_start) AS day, count() AS n, sum(cost_usd) AS cost,
        if(slice.2 = 'metric', toStartOfFifteenMinutes(min(occurred_at)), NULL) AS first_pane,
        sum(coalesce(criteria_scores[slice.4], if(slice.4 = 'clarity', clarity, helpfulness))) AS h, sum(clarity) AS c,
        sum(alignment_score) AS a, sum(confidence) AS k, sum(confidence * confidence) AS q
    FROM reflections
    ARRAY JOIN arrayConcat(
        arrayFlatten(arrayMap(
            period -> [(period, 'overall', '', ''), (period, 'app', app, ''), (period, 'model', '', model), (period, 'pair', app, model)],
            ['day', 'week'])),
        [('week', 'version', app, version)],
        arrayMap((tag, value) -> ('week', 'tag', app, concat(tag, '=', value)), mapKeys(tags), mapValues(tags)),
        arrayMap(criterion -> ('week', 'criterion', app, criterion), mapKeys(criteria_scores)),
        arrayMap(metric -> ('week', 'metric', toJSONString((app, model, version, tags)), metric),
            arrayConcat(['helpfulness', 'clarity'], mapKeys(criteria_scores)))
    ) AS slice
    GROUP BY judge, slice, day, sipHash64(app, session_id)
)
GROUP BY judge, slice, day, first_pane
SETTINGS max_block_size = 4096

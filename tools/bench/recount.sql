-- The sums behind the week's daily and weekly figures, in one pass over `reflections`. It writes nothing, and leaves
-- out users' figures and the sums for alerts, so it is the least that an aggregator without panes would have to do.
SELECT slice.1 AS period, slice.2 AS scope, count() AS sessions, sum(n), sum(cost), sum(h), sum(c), sum(a), sum(k), sum(q),
    sum(n * n), sum(h * h), sum(h * n), sum(c * c), sum(c * n), sum(a * a), sum(a * n), sum(k * k), sum(k * n),
    sum(q * q), sum(q * k), sum(q * n)
FROM (
    SELECT judge, slice, if(slice.1 = 'day', toDate(occurred_at), week_start) AS day, count() AS n, sum(cost_usd) AS cost,
        sum(if(slice.2 = 'criterion', criteria_scores[slice.4], helpfulness)) AS h, sum(clarity) AS c,
        sum(alignment_score) AS a, sum(confidence) AS k, sum(confidence * confidence) AS q
    FROM reflections
    ARRAY JOIN arrayConcat(
        arrayFlatten(arrayMap(
            period -> [(period, 'overall', '', ''), (period, 'app', app, ''), (period, 'model', '', model), (period, 'pair', app, model)],
            ['day', 'week'])),
        [('week', 'version', app, version)],
        arrayMap((tag, value) -> ('week', 'tag', app, concat(tag, '=', value)), mapKeys(tags), mapValues(tags)),
        arrayMap(criterion -> ('week', 'criterion', app, criterion), mapKeys(criteria_scores))
    ) AS slice
    GROUP BY judge, slice, day, sipHash64(app, session_id)
)
GROUP BY judge, slice, day
SETTINGS max_block_size = 4096

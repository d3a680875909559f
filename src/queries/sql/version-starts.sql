-- When each of the latest versions began. A version whose first week has lost its rows to retention is left out.
SELECT app, version, formatDateTime(toDateTime(first_pane * 900, {zone:String}), '%FT%R') AS at
FROM (
    SELECT toString(any(scores.app)) AS app, toString(any(scores.version)) AS version, min(pane) AS first_pane FROM score_rows AS scores
    WHERE judge = {judge:String} AND scores.version != '' AND utc_day <= today() + 1
        AND ({app:String} = '' OR scores.app = {app:String}) AND ({model:String} = '' OR model = {model:String})
    -- Numbers are much quicker to group by than texts.
    GROUP BY sipHash64(scores.app), sipHash64(scores.version)
)
WHERE (app, version) NOT IN (
    SELECT app, ifNull(version, '') FROM weekly_metrics_by_version WHERE week_start IN (SELECT week_start FROM week_states WHERE frozen)
)
ORDER BY first_pane DESC, app, version LIMIT 50

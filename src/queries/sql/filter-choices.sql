-- The latest 1,000 judges, apps, models, versions, subjects and values of each tag. Judges are in the order of their last use, and the
-- others in that of their first. An app's name limits the last four kinds. What only the future has comes first.
SELECT kind, tag, arraySlice(arrayMap(one -> one.4, arraySort(groupArray((week, place, replies, choice)))), -1000) AS choices
FROM (
    SELECT toString(scope) AS kind, if(scope = 'tag', JSONExtractString(key, 2), '') AS tag,
        multiIf(scope = 'overall', judge, scope = 'app', key, JSONExtractString(key, if(scope = 'tag', 3, 2))) AS choice,
        if(min(week_start) > today() + 1, toDate(0), if(kind = 'overall', maxIf(week_start, week_start <= today() + 1), min(week_start))) AS week,
        if(kind = 'overall', 1, -1) * argMin(completed, week_start) AS replies
    FROM weekly_rows FINAL
    WHERE completed + failed + skipped > 0 AND choice != ''
        AND (scope IN ('overall', 'app') OR (scope IN ('pair', 'version', 'subject', 'tag') AND ({app:String} = '' OR JSONExtractString(key, 1) = {app:String})))
    GROUP BY kind, tag, choice
) AS weekly
-- Within a week, the rows say which came first.
LEFT JOIN (
    SELECT one.1 AS kind, toString(one.2) AS choice, if(kind = 'overall', max(last_pane), min(first_pane)) AS place
    FROM (
        SELECT judge, model, version, min(pane) AS first_pane, max(pane) AS last_pane FROM score_rows
        WHERE ({app:String} = '' OR app = {app:String}) AND pane <= toUnixTimestamp(now()) / 900 GROUP BY judge, model, version
    )
    ARRAY JOIN [('overall', judge), ('pair', model), ('version', version)] AS one
    GROUP BY kind, choice
) AS exact USING (kind, choice)
GROUP BY kind, tag ORDER BY kind, tag

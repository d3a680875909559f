-- The values of tags and versions that an app's alerts name, but that none of its events or weekly figures has.
WITH
    named AS (
        SELECT DISTINCT assumeNotNull(app) AS app, condition.2 AS value FROM alerts
        ARRAY JOIN arrayFlatten(arrayMap(one -> arrayZip(mapKeys(one), mapValues(one)), arrayConcat([slice, baseline_slice], successors))) AS condition
        WHERE condition.1 != 'model' AND value NOT IN ('', {erased:String})
    ),
    without_figures AS (
        SELECT app, value FROM named WHERE (app, value) NOT IN (
            SELECT JSONExtractString(key, 1), JSONExtractString(key, -1) FROM weekly_rows FINAL
            WHERE scope IN ('tag', 'version') AND completed + failed + skipped > 0
        ) AND (app, value) NOT IN (SELECT app, subject FROM subjects)
    )
-- A tag with too many values has no figures, so its events are searched too.
SELECT app, value FROM without_figures WHERE (app, value) NOT IN (
    SELECT toString(app), arrayJoin(arrayPushBack(mapValues(tags), toString(version))) AS value FROM score_rows
    WHERE (SELECT count() FROM without_figures) > 0 AND value IN (SELECT value FROM without_figures)
)

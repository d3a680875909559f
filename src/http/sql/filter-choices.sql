-- The apps, models and judges that have figures. The judge that was used last comes first.
SELECT scope, if(scope = 'overall', judge, key) AS name
FROM weekly_rows FINAL
WHERE scope IN ('overall', 'app', 'model') AND completed + failed + skipped > 0 AND name != ''
GROUP BY scope, name
ORDER BY if(scope = 'overall', (max(week_start), max(computed_at)), (toDate(0), toDateTime64(0, 3, 'UTC'))) DESC, name
LIMIT 1000 BY scope

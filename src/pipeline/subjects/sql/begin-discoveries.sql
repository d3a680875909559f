-- Begins a discovery for each app that has enough sessions in nine weeks, unless it has one under this model.
-- `first` is the oldest week that has changed.
INSERT INTO discoveries (app, serial, model, first_week, last_week)
SELECT app, serial + 1, {model:String}, least({first:Date}, newest - 56), newest
FROM (
    SELECT toString(app) AS app, max(week_start) AS newest FROM score_rows
    WHERE utc_day >= {first:Date} - 57 AND week_start BETWEEN {first:Date} - 56 AND today() + 1 AND type != 'reflection_skipped'
        AND app NOT IN (SELECT app FROM discoveries FINAL WHERE model = {model:String})
        AND app NOT IN (SELECT app FROM tag_counts WHERE tag = 'subject' AND week_start >= {first:Date} - 56)
    GROUP BY app HAVING uniq(session) >= {sessions:UInt32} AND newest >= {first:Date}
) AS apps
LEFT JOIN (SELECT app, serial FROM discoveries FINAL) AS earlier USING app

-- The corrected figures of some weeks, each with the number of replies or sessions that it stands for.
SELECT * EXCEPT (completed, week, by_judge, of_app, ended), if(metric = 'resolution', ended, completed) AS units,
    toBool(app IN (SELECT app FROM feedback_rows WHERE kind = 'review' AND rater = {simulated:String})) AS simulated
FROM (
    SELECT * FROM (SELECT * FROM weekly_corrected WHERE has(JSONExtract({weeks:String}, 'Array(Date)'), week_start)) AS figure
    JOIN (SELECT week_start, judge, app, completed FROM weekly_metrics_by_app) AS traffic USING (week_start, judge, app)
) AS rated
LEFT JOIN (SELECT week_start AS week, judge AS by_judge, app AS of_app, sessions AS ended FROM weekly_sessions) AS sessions
    ON week = week_start AND by_judge = judge AND of_app = app
ORDER BY week_start, judge, app, metric = 'resolution', metric DESC

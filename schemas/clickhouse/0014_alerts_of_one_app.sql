-- Format version 1 raised an alert about a model in all apps together. It now belongs to the app that used the model most.
INSERT INTO alert_rows
SELECT raised.* REPLACE (if(busiest.app = '', 'default', busiest.app) AS app)
FROM alert_rows AS raised FINAL
LEFT JOIN (
    SELECT judge, assumeNotNull(model) AS model, toString(app) AS app FROM reflection_rows
    WHERE (SELECT count() FROM alert_rows WHERE app IS NULL) > 0 AND model IS NOT NULL
    GROUP BY judge, model, app ORDER BY count() DESC, app LIMIT 1 BY judge, model
) AS busiest ON busiest.judge = raised.judge AND busiest.model = raised.key
WHERE raised.app IS NULL;

-- Format version 1 detected alerts from this table. Panes have taken its place.
DROP TABLE IF EXISTS session_steps;

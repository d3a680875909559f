-- What the list shows of some replies. `keys` is a JSON list of their UTC days, apps and event ids.
SELECT app, event_id, model, version, tags, occurred_at, concerns, reason,
    leftUTF8(input_text, 200) AS request, leftUTF8(output_text, 200) AS reply, thumb
FROM (
    SELECT * FROM reflections
    WHERE judge = {judge:String} AND (toDate(occurred_at), app, event_id) IN (SELECT arrayJoin(JSONExtract({keys:String}, 'Array(Tuple(Date, String, String))')))
) AS listed
LEFT JOIN (
    SELECT assumeNotNull(app) AS app, assumeNotNull(event_id) AS event_id, min(helpfulness) AS thumb FROM feedback
    WHERE kind = 'thumb' AND feedback.event_id IN (SELECT arrayJoin(JSONExtract({keys:String}, 'Array(Tuple(Date, String, String))')).3)
    GROUP BY app, event_id
) AS thumbs USING (app, event_id)

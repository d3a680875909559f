-- What a rater is shown of some replies. It holds nothing that the judge said, and no model or version.
SELECT app, event_id, input_text, output_text, history, context, documents, tool_calls, truncated
FROM reflections
WHERE toDate(occurred_at) BETWEEN {week:Date} - 1 AND {week:Date} + 7 AND week_start = {week:Date}
    AND app = {app:String} AND judge = {judge:String} AND output_text IS NOT NULL
    AND event_id IN JSONExtract({ids:String}, 'Array(String)')

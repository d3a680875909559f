-- The least helpful replies since `from`, at most `each` for one set of concerns. An empty filter matches all.
SELECT event_id, app, model, occurred_at, helpfulness, concerns, leftUTF8(input_text, 120) AS request
FROM reflections
WHERE judge = {judge:String} AND helpfulness IS NOT NULL AND toDate(occurred_at) >= {from:Date}
    AND ({app:String} = '' OR app = {app:String})
    AND ({model:String} = '' OR model = {model:String})
    AND ({concern:String} = '' OR has(concerns, {concern:String}))
ORDER BY helpfulness, occurred_at DESC LIMIT {each:UInt8} BY concerns LIMIT 12

-- A user's newest insights before `until`. It reads visible-insights.sql as `visible_insights`.
SELECT insight_id AS item_id, kind AS item_kind, app, '' AS request, [] AS history, wording AS text, own_at AS at
FROM visible_insights
WHERE own_at IS NOT NULL AND NOT expired AND has(splitByChar(',', {kinds:String}), kind)
ORDER BY at DESC, item_id LIMIT {items:UInt32}

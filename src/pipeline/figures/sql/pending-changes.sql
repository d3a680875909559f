-- The oldest of a week's pending changes.
SELECT toString(change_id) AS id, first_day
FROM pending_changes FINAL
WHERE week_start = {week:Date} AND NOT done
ORDER BY written_at LIMIT {limit:UInt32}

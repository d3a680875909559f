-- Lists a user's events as pending changes, one for each week.
INSERT INTO pending_changes (week_start, change_id, first_day, events)
SELECT week_start, rand64(), min(utc_day), groupUniqArray(event)
FROM score_rows
WHERE SHA256(user_id) = unhex({hash:String})
GROUP BY week_start

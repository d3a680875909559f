-- Lists as pending changes the events of a week's sessions that got a subject after the revision `since`.
INSERT INTO pending_changes (week_start, change_id, first_day, events)
SELECT week_start, rand64(), min(utc_day), groupUniqArray(event)
FROM score_rows
WHERE utc_day BETWEEN {week:Date} - 1 AND {week:Date} + 7 AND week_start = {week:Date}
    AND session IN (SELECT session FROM session_subjects WHERE week_start = {week:Date} AND revision > {since:UInt64})
GROUP BY week_start

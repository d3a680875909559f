-- What each app's traffic has been since its last discovery. schedule.ts explains the columns.
SELECT app, count() AS sessions, max(week_start) AS newest,
    arrayAvg(one -> one.2, groupArraySorted({latest:UInt32})((-toUnixTimestamp64Milli(occurred_at), subject = 'other'))) AS of_latest,
    arraySort(day -> -day.1, arrayZip((sumMap([toInt32(toDate(occurred_at))], [1], [subject = 'other']) AS days).1, days.2, days.3))[1] AS last_day,
    if(last_day.2 > {latest:UInt32}, last_day.3 / last_day.2, of_latest) AS other_share
FROM session_subjects
WHERE (app, embedded_after) IN (SELECT app, serial FROM discoveries FINAL WHERE finished) AND event_id != '' AND week_start <= today() + 1
GROUP BY app

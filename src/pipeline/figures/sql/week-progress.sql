-- How far one week's panes are behind its rows. `Progress` in refresh-week.ts explains the columns.
SELECT
    (SELECT (sum(marks), toUInt64(sum(marks) - sum(listed))) FROM week_changes WHERE week_start = {week:Date}) AS marks,
    marks.1 AS revision, marks.2 AS unlisted,
    unlisted + (SELECT count() FROM left_out_tags WHERE week_start = {week:Date}) AS generation,
    (SELECT (max(copied), max(rebuilt)) FROM week_states WHERE week_start = {week:Date}) AS finished,
    finished.1 AS copied, finished.2 AS rebuilt,
    (SELECT max(rows) FROM (
        SELECT count() AS rows FROM score_rows WHERE utc_day BETWEEN {week:Date} - 1 AND {week:Date} + 7 GROUP BY utc_day
    )) AS busiest_day

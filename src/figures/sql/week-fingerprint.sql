-- Everything that a week's figures are added up from, in a few numbers.
SELECT count() AS panes, sum(revision) AS revisions, sum(generation) AS generations,
    (SELECT max(closed) FROM week_states WHERE week_start = {week:Date}) AS closed
FROM panes FINAL
WHERE week_start = {week:Date}

-- Everything that a week's figures are added up from, in a few numbers, and the first pane that may be newer than they are.
WITH (SELECT (max(closed), max(revision)) FROM week_states WHERE week_start = {week:Date}) AS state
SELECT state.1 AS closed, toString((closed, count(), sum(revision), sum(generation))) AS fingerprint,
    minIf(pane, revision >= state.2) AS since_pane
FROM panes FINAL
WHERE week_start = {week:Date}

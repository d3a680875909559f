-- Tells whether a week's panes have changed while its figures were being added up. `Inputs` in refresh-week.ts explains the columns.
WITH (SELECT (max(closed), max(revision)) FROM week_states WHERE week_start = {week:Date}) AS state
SELECT state.1 AS closed, toString((closed, count(), sum(revision), sum(generation))) AS fingerprint,
    minIf(pane, revision >= state.2) AS since_pane
FROM panes FINAL
WHERE week_start = {week:Date}

-- Rows `from` to `from + count` of a week of `size` rows, in order of time. A session has four turns, except that
-- 2% of the rows belong to 20 sessions that last all week, as those of bots do.
INSERT INTO reflection_rows (type, judge, event_id, task_id, app, model, version, tags, user_id, session_id, occurred_at,
    reflected_at, week_start, helpfulness, clarity, alignment_score, confidence, criteria_scores, cost_usd)
WITH if(number % 50 = 0, intDiv(number, 50) % 20, 20 + intDiv(number, 4)) AS session
SELECT 'reflection_completed', 'j', hex(sipHash128(number)), toString({from:UInt64}), toString(session % 5), toString(session % 3),
    toString(intDiv(session, 15) % 2), map('language', toString(session % 7), 'plan', toString(intDiv(session, 30) % 2)),
    toString(session % 1000), toString(session),
    toDateTime({week:Date}, 'UTC') + intDiv(number * 604800, {size:UInt64}) AS time, time, {week:Date},
    randCanonical(1), randCanonical(2), randCanonical(3), randCanonical(4), map('tone', randCanonical(5)), 0.001
FROM numbers({from:UInt64}, {count:UInt64})

-- Stores each user's figures for a closed week. A user who is left only in an earlier release's rows gets zeros.
INSERT INTO weekly_rows
SELECT 'user', {week:Date}, {week:Date}, judge, user_id, counted.* EXCEPT (week_start, judge, user_id, cost_usd), true, now64(3), cost_usd
FROM (SELECT * FROM recounted_user_weeks WHERE week_start = {week:Date}) AS counted
FULL JOIN (SELECT DISTINCT judge, key AS user_id FROM weekly_rows WHERE scope = 'user' AND week_start = {week:Date}) AS stored
    USING (judge, user_id)
WHERE SHA256(user_id) NOT IN (SELECT toFixedString(unhex(user_hash), 32) FROM erasures)

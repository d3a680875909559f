-- The weeks in which a user has reflections or figures, with the number of their reflections.
SELECT week_start, uniqExact(reflection_id) AS events
FROM reflection_rows
WHERE SHA256(user_id) = unhex({hash:String})
GROUP BY week_start
UNION ALL
SELECT DISTINCT week_start, 0
FROM weekly_rows
WHERE scope = 'user' AND SHA256(key) = unhex({hash:String})

SELECT judge,
    countIf(type = 'reflection_completed') AS completed,
    countIf(type = 'reflection_failed') AS failed,
    countIf(type = 'reflection_skipped') AS skipped,
    max(reflected_at) AS last_reflected_at
FROM reflections WHERE ({app:String} = '' OR app = {app:String}) AND ({judge:String} = '' OR judge = {judge:String})
GROUP BY judge ORDER BY judge

-- Rows `from` to `from + count` of 100 days of traffic, in order of time. Sessions have four turns, and texts about
-- 1,000 bytes. A tenth of the rows store one of 2,000 lessons, and half of the sessions recall one.
INSERT INTO reflection_rows (type, reason, judge, event_id, app, model, version, tags, user_id, session_id, occurred_at, reflected_at,
    week_start, input_text, output_text, helpfulness, clarity, alignment_score, confidence, concerns, reusable_lesson, memory, lessons, cost_usd)
WITH intDiv(number, 4) AS session, number % 50 = 7 AS is_skipped, cityHash64(session, 1) AS kind, [toString(session % 200)] AS recalled,
    seed -> arrayStringConcat(arrayMap(n -> concat('word', toString(cityHash64(seed, n) % 3000)), range(10)), ' ') AS sentence
SELECT if(is_skipped, 'reflection_skipped', 'reflection_completed'), if(is_skipped, 'disabled', NULL), 'j', hex(sipHash128(number)),
    toString(session % 5), toString(kind % 3), toString(intDiv(number * 5, {size:UInt64})),
    map('language', toString(kind % 7), 'plan', toString(intDiv(kind, 21) % 2)), toString(session % 50000), toString(session),
    toDateTime(today() - 100, 'UTC') + intDiv(number * 8640000, {size:UInt64}) AS time, time, toMonday(time),
    sentence(number), repeat(sentence(number + 1e9), 10),
    if(is_skipped, NULL, randCanonical(1)), if(is_skipped, NULL, randCanonical(2)), 1, randCanonical(3),
    if(number % 10 = 0, ['cut_off'], []), if(number % 10 = 0, sentence(intDiv(session, 25) % 400), NULL) AS lesson,
    (number % 10 = 0, 'lesson', lesson, 0.5, 'workspace', map()),
    (if(session % 2 = 0 AND kind % 10 > 0, recalled, []), if(session % 2 = 0 AND kind % 10 = 0, recalled, [])), 0.001
FROM numbers({from:UInt64}, {count:UInt64})

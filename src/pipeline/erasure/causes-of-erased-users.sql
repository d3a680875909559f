-- The documents and tools that alerts name, and that none of the stored replies has but those of erased users.
SELECT name FROM (SELECT DISTINCT arrayJoin(causes.name) AS name FROM alert_rows)
WHERE name NOT IN (
    SELECT arrayJoin(arrayConcat(arrayMap(id -> ifNull(id, ''), documents.id), tool_calls.name, [toString(ifNull(reason, ''))])) AS used
    FROM reflection_rows
    WHERE used IN (SELECT arrayJoin(causes.name) FROM alert_rows)
        AND SHA256(user_id) NOT IN (SELECT toFixedString(unhex(user_hash), 32) FROM erasures)
) AND name != {erased:String}

-- How many of a slice's replies have each concern, document, failed tool and reason for the judge's failure, by combination.
-- Each kind also has a row with an empty name, which counts the replies that could have had one. A reply whose text
-- has expired could not have had a document or a tool. `only` lists the ids to count, or is empty.
SELECT toString(id) AS key, sign.1 AS kind, sign.2 AS name, groupArray(map('app', app, 'combination', combination)) AS groups,
    groupArray(in_group) AS replies, groupArray(sessions_in_group) AS sessions
FROM (
    SELECT sign, cityHash64(sign) AS id, toString(app) AS app, combination, sum(alike) AS in_group,
        uniqMerge(their_sessions) AS sessions_in_group
    FROM (
        SELECT app, alike, their_sessions,
            toJSONString((ifNull(model, ''), ifNull(version, ''),
                mapSort(mapFilter((tag, value) -> has(JSONExtract({tags:String}, 'Array(String)'), toString(tag)),
                    mapUpdate(CAST(tags, 'Map(String, String)'), map('subject', subject)))))) AS combination,
            arrayDistinct(arrayConcat(
                [('failure', ''), ('failure', if(type = 'reflection_failed', toString(ifNull(reason, '')), ''))],
                if(type = 'reflection_failed', [], arrayMap(one -> ('concern', toString(one)), arrayPushBack(concerns, ''))),
                if(has_no_text, [], arrayConcat(
                    arrayMap(one -> ('document', ifNull(one, '')), arrayPushBack(document_ids, '')),
                    [('tool', '')], arrayMap((one, failed) -> ('tool', if(failed, one, '')), tools, tools_failed)
                ))
            )) AS signs
        -- Many replies are alike in all of this, and the work above is then done once for them.
        FROM (
            SELECT app, model, version, tags, subject, type, reason, concerns, input_text IS NULL AS has_no_text, documents.id AS document_ids,
                tool_calls.name AS tools, tool_calls.failed AS tools_failed, count() AS alike, uniqState(ifNull(session_id, event_id)) AS their_sessions
            FROM replies_with_subjects GROUP BY ALL
        )
    )
    ARRAY JOIN signs AS sign
    WHERE {only:String} = '[]' OR id IN (SELECT arrayJoin(JSONExtract({only:String}, 'Array(UInt64)')))
    GROUP BY sign, app, combination
)
GROUP BY sign, id ORDER BY name = '' DESC, sum(in_group) DESC, sign LIMIT {limit:UInt32}

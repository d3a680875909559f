-- `replies_in_slice`, each with its subject, which is empty if it has none.
SELECT replies_in_slice.*, if(mapContains(tags, 'subject'), tags['subject'], found) AS subject
FROM replies_in_slice
LEFT JOIN (
    SELECT week_start AS week, session, toString(subject) AS found FROM session_subjects FINAL
    WHERE week_start BETWEEN toDate(toDateTime({start:UInt32}, 'UTC')) - 8 AND toDate(toDateTime({stop:UInt32}, 'UTC')) + 1
        AND (NOT JSONHas({slice:String}, 'app') OR app = JSONExtractString({slice:String}, 'app'))
) AS assigned ON week = week_start AND session = session_hash

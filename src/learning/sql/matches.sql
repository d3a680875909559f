-- How closely each insight matches a query's vector. It reads searchable-texts.sql as `searchable_texts`.
-- A match with one other user's text would reveal what that user wrote. So the caller's own texts count
-- directly, and other users' texts count only when `minUsers` users match.
SELECT insight_id,
    round(greatest(maxIf(best, user_id = {user:String}), arrayReverseSort(groupArray(best))[{minUsers:UInt8}]), 4) AS relevance
FROM (
    SELECT insight_id, user_id, max(similarity) AS best
    FROM (SELECT insight_id, user_id, is_cue, sipHash64(text) AS text_id FROM searchable_texts) AS texts
    JOIN (
        SELECT text_id, 1 - cosineDistance(vector, JSONExtract({vector:String}, 'Array(Float32)')) AS similarity
        FROM text_vectors
        WHERE model = {model:String} AND text_id IN (SELECT sipHash64(text) FROM searchable_texts)
    ) AS vectors USING text_id
    WHERE similarity >= if(is_cue, {cue:Float64}, {insight:Float64})
    GROUP BY insight_id, user_id
)
GROUP BY insight_id

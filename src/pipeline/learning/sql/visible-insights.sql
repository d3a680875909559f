-- The insights behind some memories, with the wording that one user may see. It reads user-sources.sql as `sources`,
-- and applies the rules of the `all_insights` view to them, so change the two together.
--
-- `own_at` is the time of the user's latest supporting event before `until`. An insight that is not shared is
-- visible only to the users who support it, and each of them sees their own wording.
WITH
    phrases AS (
        SELECT insight_id, any(s.app) AS app, any(s.kind) AS kind, min(summary) AS text,
            min(first_reflected_at) AS since, max(last_reflected_at) AS updated_at,
            sum(digested_events) AS digested, groupUniqArrayIf(event_id, memories > 0 AND event_id != '') AS event_ids,
            groupUniqArrayIf(user_id, user_id != 'anonymous') AS named_users,
            greatest(max(phrase_users), length(named_users)) AS user_count,
            min(user_id) AS first_user, max(user_id) AS last_user,
            sumMap(map(toString(judge), confidence_sum)) AS confidence_sums,
            sumMap(map(toString(judge), memories)) AS counts,
            argMax(toString(judge), last_reflected_at) AS latest_judge,
            maxIfOrNull(occurred_at, counts_as_own) AS own_at,
            maxIf((occurred_at, event_id, summary), counts_as_own) AS own_latest
        FROM (SELECT *, is_own AND occurred_at < parseDateTime64BestEffort({until:String}, 3) AS counts_as_own FROM sources) AS s
        GROUP BY insight_id, phrase_id
    ),
    grouped AS (
        SELECT insight_id, any(p.app) AS app, any(p.kind) AS kind, max(p.updated_at) AS updated_at,
            sum(digested) + uniqExactArray(event_ids) AS support, uniqExactArray(named_users) AS users,
            argMin(text, (-toInt64(user_count), since, text)) AS phrase, max(user_count) AS most_users,
            argMax(latest_judge, p.updated_at) AS judge,
            round(sumMap(confidence_sums)[judge] / sumMap(counts)[judge], 12) AS judge_confidence,
            if(min(first_user) = max(last_user), min(first_user), NULL) AS only_user, max(p.own_at) AS own_at, max(own_latest).3 AS own_text
        FROM phrases AS p GROUP BY insight_id
    ),
    worded AS (
        SELECT insight_id, wording AS written, public
        FROM (
            SELECT * FROM insight_wordings WHERE insight_id IN (SELECT insight_id FROM sources)
            ORDER BY written_at, wording LIMIT 1 BY insight_id, basis
        )
        ORDER BY written_at DESC LIMIT 1 BY insight_id
    ),
    reviews AS (
        SELECT * FROM insight_reviews FINAL
        WHERE (owner = {user:String} OR (owner = '' AND NOT {ownOnly:UInt8})) AND ({everyApp:UInt8} OR app = {app:String})
    ),
    reviewed AS (
        SELECT insight_id, avgMap(map(reviewer, mark))[argMax(reviewer, scored_at)] AS review, true AS has_review
        FROM (
            SELECT if(l.insight_id = '', r.item_id, l.insight_id) AS insight_id, r.user_id AS user_id,
                toString(r.judge) AS reviewer, r.scored_at AS scored_at, r.mark AS mark
            FROM reviews AS r
            LEFT JOIN (
                SELECT phrase_id, argMax(insight_id, moves) AS insight_id FROM phrase_links
                WHERE phrase_id IN (SELECT item_id FROM reviews) GROUP BY phrase_id
            ) AS l ON l.phrase_id = r.item_id
            ORDER BY r.week_start DESC, r.item_id LIMIT 1 BY insight_id, user_id
        )
        GROUP BY insight_id
    ),
    (
        SELECT toUInt32OrDefault(argMax(value, set_at), toUInt32(30)) FROM store_settings WHERE name = 'insight_ttl_days'
    ) AS ttl_days
SELECT g.insight_id AS insight_id, app, kind, support, own_at,
    round(if(has_review, 0.7 * judge_confidence + 0.3 * review, judge_confidence), 12) AS confidence,
    if(support >= 3 AND confidence >= 0.7, 'ltm', 'itm') AS tier,
    toBool(kind = 'lesson' AND users >= 3 AND (public OR most_users >= 3)) AS shared,
    only_user, if(written != '' AND (public OR most_users < 3), written, phrase) AS common_wording,
    if(shared OR ifNull(only_user = {user:String}, false), common_wording, own_text) AS wording,
    if(tier = 'itm', updated_at + toIntervalDay(ttl_days), NULL) AS expires_at, ifNull(expires_at <= now64(3), false) AS expired
FROM grouped AS g
LEFT JOIN worded AS w ON w.insight_id = g.insight_id
LEFT JOIN reviewed AS r ON r.insight_id = g.insight_id

import { ANONYMOUS } from '../events/interaction.js';

/**
 * A query for the insights that `{user:String}` may see, with `wording` as they may see it and `own_at`,
 * the time of their latest event in it before `{until:String}`. One that is not shared is seen only by those
 * who support it, and each of them sees their own words unless it is all theirs.
 */
export const VISIBLE_INSIGHTS = `
  SELECT i.*, if(i.shared OR ifNull(i.user_id = {user:String}, false), i.summary, own.text) AS wording, own.own_at AS own_at
  FROM insights AS i
  LEFT JOIN (
    SELECT insight_id, argMax(summary, (occurred_at, event_id)) AS text, toNullable(max(occurred_at)) AS own_at
    FROM insight_sources
    WHERE user_id = {user:String} AND user_id != '${ANONYMOUS}' AND occurred_at < parseDateTime64BestEffort({until:String}, 3)
    GROUP BY insight_id
  ) AS own ON own.insight_id = i.insight_id
  WHERE i.shared OR own.own_at IS NOT NULL`;

export const NO_CUT_OFF = '2200-01-01T00:00:00Z';

// Draws the review queue many times over one week of rated replies. The queue's order is a hash of the app and the
// event id, so each copy of the week under another app's name is an independent draw.
import { addDays, Calendar } from '../../src/contract/week.js';
import { nextToReview } from '../../src/pipeline/feedback/queue.js';
import { storeFeedback } from '../../src/pipeline/feedback/store-feedback.js';
import { refreshFigures } from '../../src/pipeline/figures/refresh.js';
import { readFeedback } from '../../src/pipeline/ingest/feedback.js';
import { SeededRandom } from '../../src/platform/statistics/seeded-random.js';

export const WEEK = '2026-03-02';
export const dayStart = (day) => Date.parse(addDays(WEEK, day));
/** The weekend has half the traffic. */
const DAYS = [0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 6];

/** Gives each reply a day, and the scores of two poor judges beside its own. */
export function weekOf(replies, { falling = false } = {}) {
  const random = new SeededRandom('week');
  // In a falling week, the worse replies tend to come later.
  const order = replies.map(({ rating }) => random.fraction() - (falling ? rating / 3 : 0));
  const ranks = order.map((_, at) => at).sort((a, b) => order[a] - order[b]);
  const gap = replies.reduce((sum, { rating, score }) => sum + rating - score, 0) / replies.length;
  return ranks.map((at, rank) => ({
    rating: replies[at].rating,
    day: DAYS[Math.floor((rank * DAYS.length) / ranks.length)],
    scores: {
      own: replies[at].score,
      generous: Math.min(1, replies[at].score + gap + 0.2),
      noise: random.fraction(),
    },
  }));
}

export async function addDraws(store, week, apps) {
  const rows = week.map(({ day, scores }) => [
    day,
    ...Object.values(scores).map((score) => +score.toFixed(4)),
  ]);
  await store.run(
    `INSERT INTO reflection_rows (type, judge, event_id, app, user_id, occurred_at, reflected_at, week_start, helpfulness, clarity,
       alignment_score, confidence, input_text, output_text)
     WITH JSONExtract({rows:String}, 'Array(Array(Float64))') AS rows, JSONExtract({judges:String}, 'Array(String)') AS judges
     SELECT 'reflection_completed', judges[j], toString(n - 1), app, 'anonymous',
       toDateTime({week:Date}, 'UTC') + toUInt32(row[1]) * 86400 AS time, time, {week:Date}, row[j + 1], 1, 1, 1, '', ''
     FROM (SELECT arrayJoin(JSONExtract({apps:String}, 'Array(String)')) AS app) AS apps
     CROSS JOIN (SELECT row, n, arrayJoin(arrayEnumerate(judges)) AS j FROM system.one ARRAY JOIN rows AS row, arrayEnumerate(rows) AS n) AS replies`,
    {
      rows: JSON.stringify(rows),
      judges: JSON.stringify(Object.keys(week[0].scores)),
      apps: JSON.stringify(apps),
      week: WEEK,
    },
  );
  await store.insert('week_changes', [{ week_start: WEEK, marks: 1 }]);
  await refreshFigures(store, new Calendar('UTC'), 24, () => []);
}

/** The same for whole sessions, each of one reply. The judge `none` gives no resolution, as the built-in one does. */
export async function addSessionDraws(store, week, apps) {
  await addDraws(
    store,
    week.map(({ day, scores }) => ({ day, scores: { generous: scores.generous, none: 0 } })),
    apps,
  );
  await store.run(
    `INSERT INTO session_rows (verdict_id, app, session_id, user_id, judge, started_at, ended_at, week_start, replies, last_event_id,
       resolution, judged_at, first_event_id, first_day, event_ids, user_ids)
     SELECT concat(app, event_id, judge), app, event_id, user_id, judge, occurred_at, occurred_at, week_start, 1, event_id,
       if(judge = 'none', NULL, helpfulness), occurred_at, event_id, toDate(occurred_at), [event_id], [user_id] FROM reflection_rows`,
  );
  await store.insert('week_changes', [{ week_start: WEEK, marks: 1 }]);
  await refreshFigures(store, new Calendar('UTC'), 24, () => []);
}

/** The replies that the queue offers next in each app, at the start of the week's day number `day`. */
export async function queues(store, apps, count, day = 7, filter = {}) {
  const offered = [];
  for (const app of apps)
    offered.push((await nextToReview(store, { app, week: WEEK, ...filter }, count, dayStart(day))).replies);
  return offered;
}

export function rate(store, week, replies) {
  const reviews = replies.map(({ kind, app, event_id, session_id }) =>
    readFeedback(
      session_id
        ? { kind, app, session_id, resolution: week[session_id].rating }
        : { kind, app, event_id, helpfulness: week[event_id].rating },
      { time: dayStart(7) },
    ),
  );
  return storeFeedback(
    store,
    { KEEP_TEXT: true },
    reviews.map(({ feedback }) => feedback),
  );
}

/** Each draw's figure under each judge, and whether its interval holds the mean of all the ratings. */
export async function figures(store, week, metric = 'helpfulness') {
  const truth = week.reduce((sum, { rating }) => sum + rating, 0) / week.length;
  const rows = await store.rows('SELECT * FROM weekly_corrected WHERE metric = {metric:String}', { metric });
  return rows.map((row) => ({ ...row, truth, holds: row.low <= truth && truth <= row.high }));
}

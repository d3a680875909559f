import { readFileSync } from 'node:fs';
import { Hono } from 'hono';
import { median } from 'simple-statistics';
import { Calendar, DAY_MS } from '../../src/contract/week.js';
import { questionRoutes } from '../../src/http/question-routes.js';
import { viewRoutes } from '../../src/http/view-routes.js';
import { keepCorrectedFigures } from '../../src/pipeline/feedback/corrected.js';
import { nextToReview } from '../../src/pipeline/feedback/queue.js';
import { refreshFigures } from '../../src/pipeline/figures/refresh.js';
import { parseSettings } from '../../src/platform/settings/settings.js';
import { withScratchStore } from '../scratch-store.js';

const ROUNDS = 3;
const ROWS = readFileSync(new URL('dashboard-rows.sql', import.meta.url), 'utf8');
const calendar = new Calendar('UTC');
const daysAgo = (days) => new Date(Date.now() - days * DAY_MS).toISOString();

/** Adds subjects, sessions' verdicts, figures, a thumb on one reply in twenty, 30 reviews for each app and week, and an open alert. */
async function fill(store, size) {
  for (let from = 0; from < size; from += 50_000) await store.run(ROWS, { size, from, count: 50_000 });
  await store.run(`
    INSERT INTO session_rows (verdict_id, app, session_id, user_id, judge, started_at, ended_at, week_start, replies, last_event_id, model,
      version, tags, resolution, judged_at, first_event_id, first_day, event_ids, user_ids)
    SELECT session_id, app, session_id, any(user_id), 'j', min(occurred_at) AS began, max(occurred_at), max(week_start), count(), max(event_id), any(model),
      any(version), any(tags), cityHash64(session_id) % 5 / 4, began, min(event_id), toDate(began), groupArray(event_id), groupUniqArray(user_id)
    FROM reflection_rows GROUP BY app, session_id`);
  await store.run(`
    INSERT INTO session_subjects (week_start, app, session, discovery, cell, subject)
    SELECT DISTINCT week_start, app, session, 1, session % 400, toString(session % 400 % 24) FROM score_rows`);
  await store.run(
    'INSERT INTO week_changes (week_start, marks) SELECT DISTINCT week_start, 1 FROM score_rows',
  );
  await refreshFigures(store, calendar, 24, () => []);
  await store.run(`
    INSERT INTO feedback_rows (kind, app, event_id, helpfulness, clarity, occurred_at)
    SELECT 'thumb', app, event_id, cityHash64(event_id, 1) % 2, NULL, occurred_at FROM reflection_rows WHERE cityHash64(event_id) % 20 = 0`);
  const reviews = [];
  for (const week of await store.rows('SELECT week_start AS week, app FROM weekly_metrics_by_app'))
    reviews.push(...(await nextToReview(store, week, 30)).replies);
  await store.insert(
    'feedback_rows',
    reviews.map(({ kind, app, event_id }, n) => ({
      kind,
      app,
      event_id,
      helpfulness: (n % 5) / 4,
      clarity: 1,
      occurred_at: daysAgo(0),
    })),
  );
  await keepCorrectedFigures(store);
  const slice = { version: '4', language: '2' };
  await store.insert('alert_rows', [
    {
      alert_id: 'a',
      judge: 'j',
      app: '0',
      metric: 'helpfulness',
      slice,
      baseline_slice: { language: '2' },
      since: daysAgo(10),
      noticed_at: daysAgo(8),
    },
  ]);
  while ((await store.rows('SELECT 1 FROM system.merges')).length > 0) await store.run('SELECT sleep(0.2)');
}

/** The median time of each request that the views make, through the real routes. */
export function dashboardTimes(size) {
  return withScratchStore(async (store) => {
    await fill(store, size);
    const sources = { store, settings: parseSettings({}) };
    const routes = new Hono()
      .route(
        '/dashboard',
        viewRoutes(async () => store, calendar),
      )
      .route('/', await questionRoutes(async () => sources));
    const { event_id, app, insight_id } = await store.row(
      'SELECT event_id, app, insight_id FROM insight_sources LIMIT 1',
    );
    const always = `from=${daysAgo(101).slice(0, 10)}`;
    const requests = {
      filters: 'dashboard/choices',
      'Overview, trends': 'dashboard/overview?judge=j',
      'Overview, incidents': 'dashboard/incidents?judge=j',
      "Overview, a model's lessons": 'dashboard/top-lessons?judge=j&model=1',
      Subjects: 'api/subjects?judge=j',
      Sessions: 'api/sessions?limit=25&judge=j',
      'Download as cases': 'dashboard/cases?alert=a',
      'Compare, two versions': 'api/compare?by=version&a=3&b=4',
      'Replies, two weeks': 'api/replies?limit=25&judge=j',
      'Replies, an alert': 'api/replies?limit=25&alert=a',
      'Replies, by tag and thumb in all 100 days': `api/replies?limit=25&judge=j&where=language=2&thumb=down&${always}`,
      'Replies, a search of two weeks': 'api/replies?limit=25&judge=j&q=WORD2999',
      'Replies, a search of all 100 days': `api/replies?limit=25&judge=j&q=WORD2999&${always}`,
      'Replies, a session': `api/session?judge=j&app=${app}&id=${event_id}`,
      'Review, the next reply': 'dashboard/review?judge=j',
      'Lessons, with effects': 'api/lessons?judge=j&limit=25',
      'Lessons, examples': `dashboard/lesson-examples?id=${insight_id}`,
      'Health, not watched': 'api/alerts?state=not_watched',
    };
    const times = new Map();
    for (const [name, path] of Object.entries(requests)) {
      const samples = [];
      for (let round = 0; round < ROUNDS; round++) {
        // As under live traffic, the latest week has changes that wait for the aggregator's next pass.
        await store.insert('week_changes', [
          { week_start: calendar.weekOf(Date.now() - DAY_MS), marks: 1, listed: 1 },
        ]);
        const started = performance.now();
        const response = await routes.request(`/${path}`);
        if (!response.ok) throw new Error(`${path}: ${await response.text()}`);
        samples.push(performance.now() - started);
      }
      times.set(name, median(samples));
    }
    return times;
  });
}

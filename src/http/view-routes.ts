// The routes for what only the dashboard asks. They are internal.
import { Hono } from 'hono';
import { z } from 'zod';
import type { Calendar } from '../contract/week.js';
import { date, FILTERS, name, text } from '../queries/parameters.js';
import { requireAlert } from '../queries/questions/alerts.js';
import { readChoices } from '../queries/views/choices.js';
import { readIncidents } from '../queries/views/incidents.js';
import { readLessonExamples, readOverview, readTopLessons } from '../queries/views/overview.js';
import { reviewer } from '../queries/views/review.js';
import { parameters, type StoreFor } from './api.js';

const SCOPE = { judge: text, app: name.default(''), model: name.default('') };

export function viewRoutes(store: StoreFor, calendar: Calendar): Hono {
  const routes = new Hono();
  const review = reviewer();
  routes
    .get('/choices', async (context) =>
      context.json(
        await readChoices(await store(context), parameters(context, { app: SCOPE.app }).app, calendar),
      ),
    )
    .get('/overview', async (context) => {
      const { period, ...scope } = parameters(context, {
        ...SCOPE,
        period: z.enum(['day', 'week']).default('day'),
      });
      return context.json(await readOverview(await store(context), scope, period, calendar));
    })
    .get('/incidents', async (context) =>
      context.json(await readIncidents(await store(context), parameters(context, SCOPE))),
    )
    .get('/alert', async (context) =>
      context.json(await requireAlert(await store(context), parameters(context, { id: name }).id, [])),
    )
    .get('/top-lessons', async (context) =>
      context.json(await readTopLessons(await store(context), parameters(context, SCOPE))),
    )
    .get('/lesson-examples', async (context) =>
      context.json(await readLessonExamples(await store(context), parameters(context, { id: name }).id)),
    )
    .get('/review', async (context) => {
      const { app, judge } = FILTERS;
      const { browser, ...filter } = parameters(context, {
        browser: name.default(''),
        app,
        judge,
        week: date.optional(),
        today: z.stringbool().optional(),
        sessions: z.stringbool().optional(),
      });
      return context.json(await review(await store(context), filter, browser));
    });
  return routes;
}

import { Hono } from 'hono';
import { HTTPException } from 'hono/http-exception';
import { z } from 'zod';
import { RULINGS, type Feedback } from '../contract/feedback.js';
import { LESSON_STATES } from '../contract/insight.js';
import { isJsonObject } from '../contract/json.js';
import { listLessons, recalledBy } from '../pipeline/learning/lessons.js';
import { BadRuling, outcomeOf, rulingOn } from '../pipeline/learning/rulings.js';
import type { Store } from '../platform/store/store.js';
import { jsonBody, name, page, PAGING, parameters } from './api.js';

export function lessonRoutes(
  store: () => Promise<Store>,
  submit: (feedback: Feedback[]) => Promise<void>,
  needsApproval = false,
): Hono {
  const routes = new Hono();
  routes
    .get('/api/lessons', async (context) => {
      const { limit, offset, ...filter } = parameters(context, {
        app: name.optional(),
        judge: z.string().max(1000).optional(),
        state: z.enum(LESSON_STATES).optional(),
        ...PAGING,
      });
      const lessons = await listLessons(await store(), filter, { limit: limit + 1, offset });
      const rows = lessons.map((lesson) => ({ ...lesson, recalled_by: recalledBy(lesson, needsApproval) }));
      return context.json(page(rows, { limit, offset }));
    })
    .post('/api/lessons/:id/:ruling', async (context) => {
      const body = await jsonBody(context);
      if (!isJsonObject(body)) throw new HTTPException(400, { message: 'The body must be a JSON object.' });
      const shape = {
        id: name,
        ruling: z.enum(RULINGS),
        text: z.string().optional(),
        rater: name.optional(),
      };
      const request = parameters(context, shape, { ...body, ...context.req.param() });
      const ruling = await rulingOn(await store(), request).catch((error: unknown) => {
        throw error instanceof BadRuling
          ? new HTTPException(error.isUnknown ? 404 : 400, { message: error.message })
          : error;
      });
      await submit([ruling]);
      return context.json(await outcomeOf(await store(), ruling.insight_id ?? ''));
    });
  return routes;
}

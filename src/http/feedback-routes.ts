import { Hono } from 'hono';
import { HTTPException } from 'hono/http-exception';
import { z } from 'zod';
import { RULINGS, type Feedback } from '../contract/feedback.js';
import { isJsonObject } from '../contract/json.js';
import { MAX_SUMMARY_CHARS } from '../contract/verdict.js';
import { readFeedback } from '../pipeline/ingest/feedback.js';
import {
  BadRuling,
  changesNothing,
  completeRuling,
  outcomeOf,
  rulingOn,
} from '../pipeline/learning/rulings.js';
import type { Store } from '../platform/store/store.js';
import { name } from '../queries/parameters.js';
import { jsonBody, parameters } from './api.js';

const MAX_ITEMS = 1000;
const MAX_BYTES = 1024 * 1024;

/** The routes that take thumbs, ratings and rulings on lessons. They finish their work even if the client has gone. */
export function feedbackRoutes(
  store: () => Promise<Store>,
  submit: (feedback: Feedback[]) => Promise<void>,
): Hono {
  const routes = new Hono();
  routes.post('/api/feedback', async (context) => {
    const body = await jsonBody(context, MAX_BYTES);
    const items: unknown[] = Array.isArray(body) ? body : [body];
    if (items.length > MAX_ITEMS)
      throw new HTTPException(413, { message: `Send at most ${MAX_ITEMS} items at once.` });
    const feedback = [];
    for (const [at, item] of items.entries()) {
      const given = readFeedback(item, { time: Date.now() });
      if (context.get('isProducer') && given.kind === 'feedback' && given.feedback.kind !== 'thumb')
        throw new HTTPException(403, { message: 'INGEST_TOKEN may send only thumbs. Nothing was accepted.' });
      const read = await completeRuling(store, given);
      if (read.kind === 'invalid') {
        const where = Array.isArray(body) ? `Nothing was accepted. Item ${at}: ` : '';
        throw new HTTPException(400, { message: where + read.detail });
      }
      feedback.push(read.feedback);
    }
    await submit(feedback);
    return context.json({ accepted: feedback.length }, 202);
  });
  routes.post('/api/lessons/:id/:ruling', async (context) => {
    const body = await jsonBody(context);
    if (!isJsonObject(body)) throw new HTTPException(400, { message: 'The body must be a JSON object.' });
    const shape = {
      id: name,
      ruling: z.enum(RULINGS),
      text: z.string().max(MAX_SUMMARY_CHARS).optional(),
      rater: name.optional(),
      seen: z.string().optional(),
      undone: z.boolean().optional(),
    };
    const { seen, ...request } = parameters(context, shape, { ...body, ...context.req.param() });
    const refuse = (error: unknown): never => {
      throw error instanceof BadRuling
        ? new HTTPException(error.isUnknown ? 404 : 400, { message: error.message })
        : error;
    };
    const ruling = await rulingOn(await store(), request).catch(refuse);
    if (!(await changesNothing(await store(), ruling, seen).catch(refuse))) await submit([ruling]);
    return context.json(await outcomeOf(await store(), ruling.insight_id ?? ''));
  });
  return routes;
}

import { Hono } from 'hono';
import { HTTPException } from 'hono/http-exception';
import type { Feedback } from '../contract/feedback.js';
import { readFeedback } from '../ingest/feedback.js';
import { jsonBody, limitBody } from './api.js';

const MAX_ITEMS = 1000;
const MAX_BYTES = 1024 * 1024;

export function feedbackRoute(submit: (feedback: Feedback[]) => Promise<void>): Hono {
  const routes = new Hono();
  routes.post('/api/feedback', limitBody(MAX_BYTES), async (context) => {
    const body = await jsonBody(context);
    const items: unknown[] = Array.isArray(body) ? body : [body];
    if (items.length > MAX_ITEMS)
      throw new HTTPException(413, { message: `Send at most ${MAX_ITEMS} items at once.` });
    const feedback = items.map((item, at) => {
      const read = readFeedback(item, { time: Date.now() });
      if (read.kind === 'feedback') return read.feedback;
      const where = Array.isArray(body) ? `Nothing was accepted. Item ${at}: ` : '';
      throw new HTTPException(400, { message: where + read.detail });
    });
    await submit(feedback);
    return context.json({ accepted: feedback.length }, 202);
  });
  return routes;
}

import { Hono } from 'hono';
import { HTTPException } from 'hono/http-exception';
import type { Feedback } from '../contract/feedback.js';
import { readFeedback } from '../pipeline/ingest/feedback.js';
import { completeRuling } from '../pipeline/learning/rulings.js';
import type { Store } from '../platform/store/store.js';
import { jsonBody } from './api.js';

const MAX_ITEMS = 1000;
const MAX_BYTES = 1024 * 1024;

export function feedbackRoute(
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
      const read = await completeRuling(store, readFeedback(item, { time: Date.now() }));
      if (read.kind === 'invalid') {
        const where = Array.isArray(body) ? `Nothing was accepted. Item ${at}: ` : '';
        throw new HTTPException(400, { message: where + read.detail });
      }
      feedback.push(read.feedback);
    }
    await submit(feedback);
    return context.json({ accepted: feedback.length }, 202);
  });
  return routes;
}

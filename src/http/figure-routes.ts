import { Hono } from 'hono';
import { HTTPException } from 'hono/http-exception';
import { z } from 'zod';
import type { Calendar } from '../contract/week.js';
import { describeBias, withPeoplesFigures } from '../pipeline/feedback/corrected.js';
import { parseBreakdown } from '../pipeline/figures/dimensions.js';
import { readWeekly, unsupported, weeksWithoutTraffic } from '../pipeline/figures/weekly.js';
import { findReflections } from '../pipeline/record/look-ups.js';
import type { Store } from '../platform/store/store.js';
import { amount, name, page, PAGING, parameters } from './api.js';

export function figureRoutes(store: () => Promise<Store>, calendar: Calendar): Hono {
  const routes = new Hono();
  routes
    .get('/api/weekly', async (context) => {
      const { limit, offset, by, ...query } = parameters(context, {
        by: name.optional(),
        app: name.optional(),
        model: name.optional(),
        judge: z.string().max(1000).optional(),
        from: z.iso.date().optional(),
        to: z.iso.date().optional(),
        weeks: amount(10_000).optional(),
        ...PAGING,
      });
      const breakdown = by === undefined ? {} : await parseBreakdown(await store(), by);
      if ('error' in breakdown) throw new HTTPException(400, { message: `by: ${breakdown.error}` });
      const selection = { ...query, ...breakdown };
      const refusal = unsupported(selection);
      if (refusal) throw new HTTPException(400, { message: refusal });
      const rows = await readWeekly(await store(), selection, { limit: limit + 1, offset });
      const quiet = await weeksWithoutTraffic(await store(), selection, calendar.weekOf(Date.now()));
      const shown = page(rows, { limit, offset });
      const rated = await withPeoplesFigures(await store(), selection, shown.rows);
      const corrected = rated.corrected.map((row) => ({ ...row, text: describeBias(row) ?? null }));
      return context.json({ ...shown, rows: rated.rows, corrected, weeks_without_traffic: quiet });
    })
    .get('/api/reflections/:event_id', async (context) => {
      const shape = {
        event_id: name,
        app: name.optional(),
        judge: z.string().max(1000).optional(),
        ...PAGING,
      };
      const { event_id: eventId, limit, offset, ...by } = parameters(context, shape, context.req.param());
      const rows = await findReflections(await store(), { eventId, ...by }, { limit: limit + 1, offset });
      if (rows.length === 0 && offset === 0)
        throw new HTTPException(404, { message: 'No reflection is stored for this event.' });
      return context.json(page(rows, { limit, offset }));
    });
  return routes;
}

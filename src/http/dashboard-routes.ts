import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { Hono } from 'hono';
import { HTTPException } from 'hono/http-exception';
import { z } from 'zod';
import type { Calendar } from '../contract/week.js';
import { describeBias, withPeoplesFigures } from '../feedback/corrected.js';
import { parseBreakdown } from '../figures/dimensions.js';
import { readWeekly, unsupported, weeksWithoutTraffic } from '../figures/weekly.js';
import { findReflections } from '../record/look-ups.js';
import type { Store } from '../store/store.js';
import { amount, name, page, PAGING, parameters } from './api.js';
import type { Pipeline } from './dashboard/responses.js';
import { readOverview } from './overview.js';

export interface Sources {
  store: () => Promise<Store>;
  pipeline: () => Promise<Pipeline>;
  calendar: Calendar;
}

const inPackage = (path: string): URL => new URL(`../../${path}`, import.meta.url);
const fromUplot = (file: string): string => createRequire(import.meta.url).resolve(`uplot/dist/${file}`);

const FILES: Record<string, [source: string | URL, type: string]> = {
  '/': [inPackage('src/http/dashboard/index.html'), 'html'],
  '/dashboard.css': [inPackage('src/http/dashboard/dashboard.css'), 'css'],
  '/uplot.css': [fromUplot('uPlot.min.css'), 'css'],
  '/uplot.js': [fromUplot('uPlot.iife.min.js'), 'javascript'],
  ...Object.fromEntries(
    ['page', 'charts', 'lists', 'dom'].map((script) => [
      `/${script}.js`,
      [inPackage(`dist/http/dashboard/${script}.js`), 'javascript'],
    ]),
  ),
};

export function dashboardRoutes({ store, pipeline, calendar }: Sources): Hono {
  const routes = new Hono();
  for (const [path, [source, type]] of Object.entries(FILES)) {
    routes.get(path, async (context) =>
      context.body(await readFile(source, 'utf8'), 200, { 'content-type': `text/${type}; charset=utf-8` }),
    );
  }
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
    })
    .get('/dashboard/overview', async (context) => {
      const text = z.string().max(1000).optional();
      const filters = parameters(context, {
        app: text,
        model: text,
        judge: text,
        concern: text,
        alert: text,
        period: z.enum(['day', 'week']).default('day'),
      });
      const today = { day: calendar.dayOf(Date.now()), week: calendar.weekOf(Date.now()) };
      return context.json(await readOverview(await store(), filters, today));
    })
    .get('/dashboard/pipeline', async (context) => context.json(await pipeline()));
  return routes;
}

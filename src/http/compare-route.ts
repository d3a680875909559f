import { Hono } from 'hono';
import { HTTPException } from 'hono/http-exception';
import { z } from 'zod';
import { BadComparison, sidesFor } from '../pipeline/alerts/compare-request.js';
import { compare } from '../pipeline/figures/compare.js';
import type { Store } from '../platform/store/store.js';
import { name, parameters } from './api.js';

const text = z.string().max(1000).optional();

export function compareRoute(store: () => Promise<Store>): Hono {
  const routes = new Hono();
  routes.get('/api/compare', async (context) => {
    const { a, b, weeks, ...rest } = parameters(context, {
      by: name.optional(),
      a: text,
      b: text,
      weeks: text,
      alert: name.optional(),
      app: name.optional(),
      judge: text,
      from: text,
      to: text,
      where: text,
      without: text,
    });
    const repeated = (key: string): string[] => context.req.queries(key)?.filter(Boolean) ?? [];
    const request = {
      ...rest,
      weeks: weeks !== undefined,
      values: [...repeated('weeks').flatMap((list) => list.split(',')), a, b].filter(
        (value) => value !== undefined,
      ),
      where: repeated('where'),
      without: repeated('without'),
    };
    const sides = await sidesFor(await store(), request).catch((error: unknown) => {
      throw error instanceof BadComparison ? new HTTPException(400, { message: error.message }) : error;
    });
    return context.json(await compare(await store(), sides));
  });
  return routes;
}

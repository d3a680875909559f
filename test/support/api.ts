import { Hono } from 'hono';
import { afterAll } from 'vitest';
import { Calendar } from '../../src/contract/week.js';
import { feedbackRoutes } from '../../src/http/feedback-routes.js';
import { pageRoutes } from '../../src/http/page-routes.js';
import { questionRoutes } from '../../src/http/question-routes.js';
import { serveHttp } from '../../src/http/server.js';
import { viewRoutes } from '../../src/http/view-routes.js';
import { storeFeedback } from '../../src/pipeline/feedback/store-feedback.js';
import { createLog } from '../../src/platform/runtime/log.js';
import { parseSettings } from '../../src/platform/settings/settings.js';

export const settings = parseSettings({});

const servers = [];
afterAll(() => Promise.all(servers.map((server) => server.stop())));

/** Serves the routes that read `store`, without Kafka, until the file's tests end. */
export async function serveStore(store, { zone = 'UTC', token = undefined } = {}) {
  const routes = new Hono()
    .route('/', pageRoutes())
    .route(
      '/',
      feedbackRoutes(
        async () => store,
        (feedback) => storeFeedback(store, settings, feedback),
      ),
    )
    .route(
      '/dashboard',
      viewRoutes(async ({ req }) => store.forClients(req.raw.signal), new Calendar(zone)),
    )
    .route(
      '/',
      await questionRoutes(async (abandoned) => ({ store: store.forClients(abandoned), settings })),
    );
  servers.push(await serveHttp({ host: '127.0.0.1', port: 0, token, log: createLog('silent'), routes }));
  const { url } = servers.at(-1);
  return { url, get: async (path) => (await fetch(`${url}/${path}`)).json() };
}

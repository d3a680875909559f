import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import { Hono } from 'hono';
import { HTTPException } from 'hono/http-exception';
import { secureHeaders } from 'hono/secure-headers';
import { codeOf, FatalError, isBug, messageOf, UsageError } from '../platform/runtime/errors.js';
import type { Log } from '../platform/runtime/log.js';
import type { Stoppable } from '../platform/runtime/runtime.js';
import { DEFAULT_PORT } from '../platform/settings/settings.js';
import { authorise, isLoopback, refuseForeign, schemeOfToken } from './guard.js';
import { otlpErrors } from './input-routes.js';
import { IMPORT_MAP_HASH } from './page-routes.js';
import type { Check } from './readiness.js';

interface HttpOptions {
  host: string;
  /** Unset: the default port or, if another process has that, a free one. */
  port: number | undefined;
  token: string | undefined;
  ingestToken?: string;
  log: Log;
  readiness: () => Promise<Check[]>;
  /** In Prometheus's text format. */
  metrics: () => Promise<string>;
  /** Served behind the same guards. */
  routes?: Hono;
}

export async function serveHttp(options: HttpOptions): Promise<Stoppable & { url: string }> {
  const { host, port, log } = options;
  const listener = getRequestListener(createApp(options).fetch, {
    overrideGlobalObjects: false,
    autoCleanupIncoming: false,
  });
  const server = createServer((request, response) => {
    // The rest of a refused body is thrown away. Hono would close the connection half a second after
    // the refusal, by when the client may have sent its next request on it.
    response.once('finish', () => request.removeAllListeners('data').resume());
    void listener(request, response);
  });
  const listen = (on: number): Promise<unknown> => once(server.listen(on, host), 'listening');
  try {
    await listen(port ?? DEFAULT_PORT).catch((error: unknown) => {
      if (port !== undefined || codeOf(error) !== 'EADDRINUSE') throw error;
      return listen(0);
    });
  } catch (error) {
    throw new FatalError(
      `Cannot listen on HOST ${host} and PORT ${port ?? DEFAULT_PORT} (${String(codeOf(error))})`,
    );
  }
  const name = ['0.0.0.0', '::'].includes(host) ? '127.0.0.1' : host.includes(':') ? `[${host}]` : host;
  const url = `http://${name}:${(server.address() as AddressInfo).port}`;
  log.info({ url }, 'Listening');
  return {
    url,
    async stop() {
      const closed = once(server.close(), 'close');
      server.closeAllConnections();
      await closed;
    },
  };
}

function createApp({ host, token, ingestToken, log, readiness, metrics, routes }: HttpOptions): Hono {
  const app = new Hono();
  const own = ["'self'"];
  const contentSecurityPolicy = {
    defaultSrc: own,
    scriptSrc: [...own, IMPORT_MAP_HASH],
    imgSrc: [...own, 'data:'],
    frameAncestors: ["'none'"],
    baseUri: ["'none'"],
  };
  app.use(
    secureHeaders({ contentSecurityPolicy, strictTransportSecurity: false, referrerPolicy: 'same-origin' }),
  );
  app.use('/v1/*', otlpErrors);
  app.use(async (context, next) => {
    await next();
    if (context.res.status === 503) context.res.headers.set('retry-after', '5');
  });
  const needsToken = token !== undefined || !isLoopback(host);
  if (!needsToken) app.use(refuseForeign);

  app.get('/healthz', (context) => context.json({ alive: true }));
  app.get('/readyz', async (context) => {
    const checks = await readiness();
    const ready = checks.every(({ ok }) => ok);
    // A probe has no token. Details and notices can name apps, judges and hosts, so it does not get them.
    const shown =
      !needsToken || schemeOfToken(context, token)
        ? checks
        : checks.flatMap(({ name, ok, notice }) =>
            notice ? [] : { name, ok, detail: 'Send API_TOKEN for details.' },
          );
    return context.json({ ready, checks: shown }, ready ? 200 : 503);
  });

  app.use(authorise({ token, ingestToken, needsToken }));
  app.get('/metrics', async (context) =>
    context.text(await metrics(), 200, { 'content-type': 'text/plain; version=0.0.4' }),
  );
  if (routes) app.route('/', routes);

  app.notFound((context) => context.json({ error: 'There is no such route.' }, 404));
  app.onError((error, context) => {
    if (error instanceof HTTPException) return context.json({ error: error.message }, error.status);
    if (error instanceof UsageError) return context.json({ error: error.message }, 400);
    if (!context.req.raw.signal.aborted)
      log.error({ route: context.req.method }, `A request failed: ${messageOf(error)}`);
    // The cause can name hosts, which a producer may not read.
    const message = context.get('isProducer')
      ? 'The service cannot take this now. Its log says why.'
      : messageOf(error);
    return context.json({ error: message }, isBug(error) ? 500 : 503);
  });
  return app;
}

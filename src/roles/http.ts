import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Hono } from 'hono';
import { serveHttp } from '../http/server.js';
import { within, type Stoppable } from '../runtime/runtime.js';
import type { Settings } from '../settings/settings.js';
import { lagOf, Readiness, type Dependencies } from './readiness.js';
import type { RoleContext } from './role.js';

const WATCH_INTERVAL_MS = 15_000;

/** Health and Prometheus, which every process serves whatever its roles, and `routes` beside them. */
export async function startHttp(
  { settings, cluster, runtime, meter }: RoleContext,
  watched: Pick<Dependencies, 'stages' | 'pingStore'>,
  routes: Hono | undefined,
): Promise<Stoppable & { url: string }> {
  const readiness = new Readiness({ ...watched, settings, cluster, health: runtime.health });

  async function measureLag(): Promise<void> {
    for (const stage of watched.stages) {
      const { group, lag } = await lagOf(cluster, settings, stage);
      if (lag !== null) meter.lag.set({ group }, lag);
    }
  }

  const server = await serveHttp({
    host: settings.HOST,
    port: settings.PORT,
    token: settings.API_TOKEN,
    log: runtime.log,
    routes,
    readiness: () => readiness.check(),
    async metrics() {
      // While Kafka is down the lag is unknown, and is left out.
      meter.lag.reset();
      await within(
        2000,
        measureLag().catch(() => undefined),
      );
      meter.problems.set(runtime.health.problems().length);
      return meter.registry.metrics();
    },
  });
  // A stall has to show on the first request too.
  const watch = setInterval(
    () => void readiness.checkProgress(),
    Math.min(WATCH_INTERVAL_MS, settings.STALL_TIMEOUT_MS),
  );
  noteAddress(settings, server.url);
  return {
    url: server.url,
    async stop() {
      clearInterval(watch);
      if (notedAddress(settings) === server.url) rmSync(addressFile(settings), { force: true });
      await server.stop();
    },
  };
}

/** Where the service that last started with this DATA_DIR listens. */
export function notedAddress(settings: Settings): string | undefined {
  try {
    return readFileSync(addressFile(settings), 'utf8');
  } catch {
    return undefined;
  }
}

function noteAddress(settings: Settings, url: string): void {
  try {
    mkdirSync(settings.DATA_DIR, { recursive: true, mode: 0o700 });
    writeFileSync(addressFile(settings), url);
  } catch {
    // A worker may have no folder to write to. `health` then needs PORT.
  }
}

function addressFile({ DATA_DIR }: Settings): string {
  return join(DATA_DIR, 'service-url');
}

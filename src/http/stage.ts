import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { StageContext } from '../pipeline/context.js';
import { lagOf } from '../pipeline/watermark.js';
import { finishesWithin, type Stoppable } from '../platform/runtime/runtime.js';
import type { Settings } from '../platform/settings/settings.js';
import { Readiness, type Dependencies } from './readiness.js';
import type { Routes } from './routes.js';
import { serveHttp } from './server.js';

const WATCH_INTERVAL_MS = 15_000;
const MEASURE_TIMEOUT_MS = 4000;

/** Serves the health and Prometheus routes, which every process has, plus any `extra` ones. */
export async function startHttp(
  { settings, cluster, runtime, metrics }: StageContext,
  watched: Pick<Dependencies, 'groups' | 'pingStore'>,
  extra: Routes | undefined,
): Promise<Stoppable & { url: string }> {
  const readiness = new Readiness({
    ...watched,
    settings,
    cluster,
    health: runtime.health,
    openTraces: async () => (await metrics.openTraces.get()).values[0]?.value,
  });

  async function measureLag(): Promise<void> {
    for (const role of watched.groups) {
      const { group, lag } = await lagOf(cluster, settings, role);
      if (lag !== null) metrics.lag.set({ group }, lag);
    }
  }

  const server = await serveHttp({
    host: settings.HOST,
    port: settings.PORT,
    token: settings.API_TOKEN,
    ingestToken: settings.INGEST_TOKEN,
    log: runtime.log,
    routes: extra?.routes,
    readiness: () => readiness.check(),
    async metrics() {
      // What cannot be measured now is left out: the lag while Kafka is down, and the scores while the store is.
      metrics.lag.reset();
      metrics.score.reset();
      await finishesWithin(MEASURE_TIMEOUT_MS, Promise.allSettled([measureLag(), extra?.measure()]));
      metrics.problems.set(runtime.health.problems().length);
      return metrics.registry.metrics();
    },
  });
  // Check progress in the background, so that even the first request to /readyz can report a stall.
  const watch = setInterval(
    () => void readiness.checkProgress(),
    Math.min(WATCH_INTERVAL_MS, settings.STALL_TIMEOUT_MS),
  );
  saveAddress(settings, server.url);
  return {
    url: server.url,
    async stop() {
      clearInterval(watch);
      if (savedAddress(settings) === server.url) rmSync(addressFile(settings), { force: true });
      await server.stop();
      if (extra) await finishesWithin(1000, extra.close());
    },
  };
}

/** The URL of the service that most recently started with this DATA_DIR. */
export function savedAddress(settings: Settings): string | undefined {
  try {
    return readFileSync(addressFile(settings), 'utf8');
  } catch {
    return undefined;
  }
}

function saveAddress(settings: Settings, url: string): void {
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

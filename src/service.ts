import { setMaxListeners } from 'node:events';
import type { Judge } from './judges/judge.js';
import { startAggregate } from './roles/aggregate.js';
import { clusterOf } from './roles/cluster.js';
import { startHttp } from './roles/http.js';
import { judgingOf } from './roles/judging.js';
import { startLearn } from './roles/learn.js';
import { startMemory } from './roles/memory.js';
import { STAGES } from './roles/readiness.js';
import { startRecord } from './roles/record.js';
import { startReflect } from './roles/reflect.js';
import { storeOf, type RoleContext, type StartRole } from './roles/role.js';
import { routesOf } from './roles/routes.js';
import { startSplit } from './roles/split.js';
import { Wire } from './client/wire.js';
import type { Log } from './runtime/log.js';
import { Meter } from './runtime/meter.js';
import { createRuntime, outlast, within } from './runtime/runtime.js';
import type { Settings } from './settings/settings.js';
import { migrate } from './store/migrations.js';
import { pinWeekTimezone } from './store/reflections.js';

/** In the order of the flow, which is also the order in which they stop. */
const START = {
  split: startSplit,
  reflect: startReflect,
  record: startRecord,
  aggregate: startAggregate,
  learn: startLearn,
  memory: startMemory,
} satisfies Record<string, StartRole>;

const WORKERS = Object.keys(START) as (keyof typeof START)[];

/** Every process serves health and Prometheus. `http` adds the dashboard and the API. */
export const ROLES = [...WORKERS, 'http'] as const;
export type Role = (typeof ROLES)[number];

export interface Service {
  url: string;
  /** Rejects when a role cannot go on. It never resolves. */
  crashed: Promise<never>;
  /** Drains, commits and lets go of everything. */
  stop(): Promise<void>;
}

export interface ServiceOptions {
  log: Log;
  roles?: readonly Role[];
  /** In place of the one that the settings describe. */
  judge?: Judge;
}

/** Each role starts by itself, so one that waits for ClickHouse does not hold up the one that feeds the topic. */
export async function startService(
  settings: Settings,
  { log, roles = ROLES, judge }: ServiceOptions,
): Promise<Service> {
  const [stopping, stopped] = [new AbortController(), new AbortController()];
  const { signal } = stopping;
  setMaxListeners(0, signal, stopped.signal);
  const { runtime, crashed } = createRuntime(log);

  const judging = await judgingOf(settings, 'pause', { ...runtime, signal: stopped.signal });
  if (judge) judging.policy.judge = judge;
  const cluster = clusterOf(settings, log);
  const store = storeOf(settings, { serve: true, log });
  let opened: ReturnType<RoleContext['store']> | undefined;
  const openStore: RoleContext['store'] = () =>
    (opened ??= outlast('store', runtime, signal, async () => {
      const { storeId } = await migrate(store);
      await pinWeekTimezone(store, settings.WEEK_TIMEZONE);
      return { store, storeId };
    }));
  const wire = new Wire(settings, runtime);
  const context: RoleContext = {
    settings,
    runtime,
    cluster,
    signal,
    judging,
    wire,
    store: openStore,
    meter: new Meter(),
  };

  const stages = STAGES.filter((stage) => roles.includes(stage));
  const pingStore = roles.some((role) => !['split', 'reflect', 'memory'].includes(role))
    ? () => store.ping()
    : undefined;
  const http = await startHttp(
    context,
    { stages, pingStore },
    roles.includes('http') ? routesOf(context) : undefined,
  );
  const started = WORKERS.filter((role) => roles.includes(role)).map((role) =>
    START[role](context).catch((error: unknown) => {
      if (!signal.aborted) runtime.crash(error);
    }),
  );

  return {
    url: http.url,
    crashed,
    async stop() {
      stopping.abort();
      for (const starting of started) if (await within(1000, starting)) await (await starting)?.stop();
      stopped.abort();
      await http.stop();
      await within(5000, Promise.all([cluster.close(), store.close()]));
    },
  };
}
